// One component's figures for each stream that it takes or sends.

import { h } from "../core/dom.js";
import * as format from "../core/format.js";
import { panel } from "../widgets/panel.js";
import { table } from "../widgets/table.js";
import { componentLink } from "./components.js";

/** @import { ComponentMetrics, Input, Output, Spread } from "../core/types.js" */
/** @import { Column } from "../widgets/table.js" */
/** @import { TopologyRoute } from "./tabs/tab.js" */

/** The source of ticks, which has no page. */
const SYSTEM = "__system";

/** @type {Column<Input | Output>[]} */
const VERDICTS = [
  { title: "Acked", kind: "number", cell: ({ acked }) => format.count(acked) },
  { title: "Failed", kind: "number", cell: ({ failed }) => h("span", { class: failed > 0 && "toned bad" }, format.count(failed)) },
];

/**
 * @param {TopologyRoute} route
 * @param {ComponentMetrics} component
 */
export function streams(route, { kind, inputs, outputs }) {
  /** @type {Column<Input>[]} */
  const taken = [
    { title: "From", cell: ({ component }) => (component === SYSTEM ? component : componentLink(route, component)) },
    { title: "Stream", cell: ({ stream }) => stream },
    { title: "Executed", kind: "number", cell: ({ executed }) => format.count(executed) },
    ...VERDICTS,
    ...percentiles("Execute", "The time in execute", (/** @type {Input} */ row) => row.execute_latency),
    ...percentiles("Process", "From execute to the ack", (/** @type {Input} */ row) => row.process_latency),
  ];
  /** @type {Column<Output>[]} */
  const sent = [
    { title: "Stream", cell: ({ stream }) => stream },
    { title: "Emitted", kind: "number", cell: ({ emitted }) => format.count(emitted) },
    { title: "Transferred", kind: "number", hint: "Copies sent to tasks", cell: ({ transferred }) => format.count(transferred) },
  ];
  if (kind === "spout") {
    sent.push(...VERDICTS, ...percentiles("Complete", "From the emit to the ack of its tree", (/** @type {Output} */ row) => row.complete_latency));
  }
  return [
    inputs.length > 0 && panel("Input streams", h("small", {}, "Last 10 seconds"),
      table("Input streams", inputs, ({ component, stream }) => JSON.stringify([component, stream]), taken)),
    outputs.length > 0 && panel("Output streams", h("small", {}, "Last 10 seconds"),
      table("Output streams", outputs, ({ stream }) => stream, sent)),
  ];
}

/**
 * @template Row
 * @param {string} name
 * @param {string} hint
 * @param {(row: Row) => Spread | null} latency
 * @returns {Column<Row>[]}
 */
function percentiles(name, hint, latency) {
  return [
    { title: `${name} p50`, kind: "number", hint, cell: (row) => format.latency(latency(row)?.p50) },
    { title: `${name} p99`, kind: "number", hint, cell: (row) => format.latency(latency(row)?.p99) },
  ];
}
