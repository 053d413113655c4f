// The example with a slow, a failing and a silent bolt, on two workers. The tests run in order.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { ORDERS, assertAccessible, cluster, isFocused, launch, press, sees, tabTo, type, visit } from "./fixture.mjs";

const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";

const browser = await launch();
const squall = await cluster({ more: ["--slots", "4"] });
after(() => Promise.all([browser.close(), squall.stop()]));
await squall.run("submit", ORDERS, "--workers", "2", "-c", `shop.items=${JSON.stringify([MARKUP, `${MARKUP}!`])}`);

const info = async () => (await fetch(`${squall.url}/api/squall/v1/topologies/orders`)).json();
const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (place, name) => place.getByRole("button", { name, exact: true });
const box = (page, id) => region(page, "Graph").getByTitle(id, { exact: true });
const tab = (page, name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
const places = (page) => page.locator(".node, .flow").evaluateAll((all) => all.map((it) => [it.offsetLeft, it.offsetTop]));

test("it names the slow, the failing and the silent bolt, and blames no other", () =>
  visit(browser, squall.url, async (page, open) => {
    await open("");
    await press(page.getByRole("link", { name: "orders" }));
    await sees(region(page, "Bottleneck"), /^(Task \d+ of )?fraud-check is the bottleneck$/);
    await sees(region(page, "Failures"), "charge is failing tuples");
    await sees(region(page, "Failures"), "card declined");
    await sees(region(page, "Timeouts"), "ship is not answering");
    await sees(box(page, "fraud-check"), "Bottleneck");
    await sees(box(page, "charge"), "Failing");
    await sees(box(page, "ship"), "Stalled");
    await sees(box(page, "route"), /Flowing|Held back/);
    await sees(box(page, "revenue"), "Flowing");

    await page.getByRole("img", { name: /^route to fraud-check: fields: customer, [1-9][\d.]*\/s$/ }).waitFor();
    await page.getByRole("img", { name: /^route to review: global, “large”/ }).waitFor();
    await sees(region(page, "Throughput"), /Acked\s*[1-9]/);
    await sees(region(page, "Throughput"), "Retried");
    await sees(region(page, "Complete latency"), /p99\s*[\d.]+ m?s/);

    await press(box(page, "fraud-check"));
    await sees(region(page, "Input streams").getByRole("row", { name: /^route default/ }), /[\d.]+ m?s/);
    await press(box(page, "orders"));
    await sees(region(page, "Output streams").getByRole("row", { name: /^default/ }), /[\d.]+ m?s/);
  }));

test("each view has its content, and markup in values and errors stays text", () =>
  visit(browser, squall.url, async (page, open) => {
    const shows = async (name, text) => {
      await tab(page, name).click();
      await tab(page, name).and(page.locator("[aria-current]")).waitFor();
      await sees(page.locator("main"), text);
      assert.equal(await page.locator("main img, main script").count(), 0);
    };
    await open("topologies/orders");
    await shows("Overview", `of "${MARKUP.slice(0, 20)}`);
    await shows("Failures", `of "${MARKUP}`);
    await sees(page.getByRole("article").filter({ hasText: "Timed out" }), /^ship never acked or failed/);
    await shows("Errors", `of "${MARKUP}`);
    await shows("Dead letters", `item "${MARKUP}`);
    await shows("Configuration", MARKUP);
    await shows("Custom metrics", "No custom metrics");
    await shows("Tasks", "Running");
    assert.equal(await region(page, "Tasks").getByRole("link", { name: "fraud-check" }).count(), 2);
    await shows("Tap", "Choose a component");
    await page.getByLabel("Component").selectOption("route");
    await shows("Tap", `item "${MARKUP}`);
    await open("topologies/orders/logs?component=set-aside");
    await shows("Logs", `,"${MARKUP}`);
  }));

test("a refresh moves neither the focus nor the graph, and a choice can be shared", () =>
  visit(browser, squall.url, async (page, open) => {
    await open("topologies/orders");
    await press(box(page, "charge"));
    await region(page, "Execute latency").getByRole("slider").waitFor();
    const [before, figures] = [await places(page), await page.locator("main").innerText()];
    await page.waitForFunction((old) => document.querySelector("main").innerText !== old, figures);
    assert.ok(await isFocused(box(page, "charge")));
    assert.deepEqual(await places(page), before);

    await page.reload();
    await page.getByRole("heading", { name: "charge", exact: true }).waitFor();
    const plot = region(page, "Throughput").getByRole("slider");
    await tabTo(plot);
    await page.keyboard.press("Home");
    assert.equal(await plot.getAttribute("aria-valuenow"), "0");
  }));

test("it is accessible in light and dark, and fits a phone", () =>
  visit(browser, squall.url, async (page, open) => {
    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await open("topologies/orders");
    await region(page, "Throughput").getByRole("slider").waitFor();
    await assertAccessible(page);
    const light = await ground();
    await press(button(page, "Use the dark theme"));
    await page.setViewportSize({ width: 360, height: 740 });
    await page.reload();
    await region(page, "Throughput").getByRole("slider").waitFor();
    assert.notEqual(await ground(), light);
    await assertAccessible(page);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }));

test("each action works by keyboard, asks first, and says why it was refused", () =>
  visit(browser, squall.url, async (page, open) => {
    const [dialog, title] = [page.getByRole("dialog"), page.locator(".title")];
    await open("topologies/orders/configuration");

    await press(button(title, "Kill"));
    assert.ok(await isFocused(button(dialog, "Cancel")));
    await page.keyboard.press("Escape");
    await dialog.waitFor({ state: "hidden" });
    assert.ok(await isFocused(button(title, "Kill")));
    assert.equal((await info()).summary.status, "ACTIVE");

    await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Shift+Tab");
    await press(button(title, "Deactivate"));
    await press(button(dialog, "Deactivate"));
    await sees(title, "Inactive");
    assert.equal((await info()).summary.status, "INACTIVE");
    assert.ok(await isFocused(button(title, "Activate")));
    await page.keyboard.press("Enter");
    await press(button(dialog, "Activate"));
    await sees(title, /^Active$/);
    assert.equal((await info()).summary.status, "ACTIVE");

    await press(button(title, "Rebalance"));
    await type(dialog.getByLabel("Workers"), "8");
    await page.keyboard.press("Enter");
    await sees(dialog.getByRole("alert"), "slots");
    await type(dialog.getByLabel("Workers"), "1");
    await type(dialog.getByLabel("fraud-check"), "3");
    await type(dialog.getByLabel("drain"), "0.5");
    await page.keyboard.press("Enter");
    await sees(dialog, "fraud-check goes from 2 to 3 executors");
    assert.equal((await info()).workers.length, 2);
    await press(button(dialog, "Rebalance"));
    await sees(page.getByRole("status"), "Rebalanced orders onto 1 worker");
    const { workers, components } = await info();
    assert.deepEqual([workers.length, components.find(({ id }) => id === "fraud-check").num_executors], [1, 3]);

    await press(button(title, "Kill"));
    await type(dialog.getByLabel("drain"), "0.5");
    await page.keyboard.press("Enter");
    await sees(page.getByRole("status"), "Killed orders");
    await sees(page, "There is no topology orders");
    assert.equal((await info()).code, "no_such_topology");
  }, { expected: /status of 4(00|04|09|22)/ }));
