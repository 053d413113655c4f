// The findings, the graph, and the figures of the whole topology or of the chosen component.

import { get, topologyPath } from "../../core/api.js";
import { h } from "../../core/dom.js";
import * as format from "../../core/format.js";
import { href } from "../../core/route.js";
import { chart } from "../../widgets/chart.js";
import { badge, figures, panel } from "../../widgets/panel.js";
import { table } from "../../widgets/table.js";
import { componentLink, describeState } from "../components.js";
import { findings } from "../findings.js";
import { graph } from "../graph/view.js";
import { chooseWindow, measureColumns } from "../measures.js";
import { streams } from "../streams.js";

/** @import { History, Metrics } from "../../core/types.js" */
/** @import { MakeTab, Topology, TopologyRoute } from "./tab.js" */

/** @type {MakeTab} */
export function overview(route) {
  const { window, windowPicker } = chooseWindow(route, ["600", "3600", "86400"]);
  /** @type {History} */
  let history = { points: [] };
  return {
    async refresh() {
      history = await get(topologyPath(route.topology, "history"), { window, component: route.component });
    },

    view(topology) {
      const chosen = topology.metrics.components.find(({ id }) => id === route.component);
      const isBolt = chosen?.kind === "bolt";
      return [
        findings(route, topology),
        graph(route, topology),
        h("div.subject", {}, h("h2", {}, route.component ?? "Whole topology"), chosen && ways(route), windowPicker),
        h("div.columns", {},
          chart("Throughput", history.points, [
            { label: isBolt ? "Executed" : "Emitted", colour: "accent", value: (point) => (isBolt ? point.executed : point.emitted) },
            { label: "Acked", colour: "good", isDashed: true, value: (point) => point.acked },
            { label: "Failed", colour: "bad", value: (point) => point.failed },
            history.points.some(({ retries }) => retries > 0) && { label: "Retried", colour: "warn", value: (point) => point.retries },
          ], format.rate),
          chart(isBolt ? "Execute latency" : "Complete latency", history.points, [
            { label: "p50", colour: "accent", value: (point) => point.p50 },
            { label: "p99", colour: "quiet", value: (point) => point.p99 },
          ], format.latency)),
        chosen && streams(route, chosen),
        components(route, topology),
        progress(topology.metrics),
      ];
    },
  };
}

/**
 * From a component to all else that is known of it.
 * @param {TopologyRoute} route
 */
function ways({ topology, component, window }) {
  return h("nav", { "aria-label": "This component" },
    ["tasks", "failures", "errors", "tap"].map((tab) => h("a", { href: href({ topology, component, tab }) }, format.words(tab))),
    h("a", { href: href({ topology, window }) }, "Whole topology"));
}

/**
 * @param {TopologyRoute} route
 * @param {Topology} topology
 */
function components(route, topology) {
  const rows = topology.components.flatMap(({ id }) => topology.metrics.components.find((each) => each.id === id) ?? []);
  return panel("Components", h("small", {}, "Last 10 seconds"),
    table("Components", rows, ({ id }) => id, [
      { title: "Component", cell: ({ id }) => componentLink(route, id) },
      { title: "State", cell: ({ state }) => badge(describeState(state).text, describeState(state).tone) },
      ...measureColumns("rates", topology.info),
      rows.some(({ lag }) => lag !== null) &&
        { title: "Lag", kind: "number", hint: "How far a spout is behind its source: records, or bytes of files", cell: ({ lag }) => format.count(lag) },
    ]));
}

/** @param {Metrics} metrics */
function progress({ checkpoint }) {
  return checkpoint && panel("Last checkpoint", null, figures([
    ["Number", format.count(checkpoint.id)],
    ["Age", format.latency(checkpoint.age_secs)],
    ["Size", format.bytes(checkpoint.bytes)],
    ["Time taken", format.latency(checkpoint.duration_secs)],
  ]));
}
