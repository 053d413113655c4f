// What the console reads of the API's answers. The Rust types of the same names document each field.

export interface Server {
  role: "master" | "standby" | "local";
  commands: string[];
}

export interface ClusterSummary {
  nimbus: {
    nimbus_master: NimbusStat;
    nimbus_standbys: NimbusStat[];
    total_port_num: number;
    used_port_num: number;
    free_port_num: number;
    version: string;
  };
  supervisors: SupervisorSummary[];
  topologies: TopologySummary[];
}

export interface NimbusStat {
  host: string;
  uptime_secs: number;
}

export interface SupervisorSummary {
  host: string;
  supervisor_id: string;
  uptime_secs: number;
  num_workers: number;
  num_used_workers: number;
  version: string | null;
  error_message: string | null;
}

export interface TopologySummary {
  id: string;
  name: string;
  status: string;
  uptime_secs: number;
  num_tasks: number;
  num_executors: number;
  num_workers: number;
  error_info: string | null;
}

export interface TopologyInfo {
  summary: TopologySummary;
  package: string;
  spec: Record<"spouts" | "bolts" | "state_spouts", Record<string, { common: ComponentCommon }>>;
  config: Record<string, unknown>;
  counts: Pick<Tally, "retries">;
  components: ComponentInfo[];
  workers: WorkerInfo[];
  errors: { component: string; task: number; worker: number; time_ms: number; message: string }[];
}

export interface ComponentCommon {
  state_inputs: string[];
  streams: Record<string, { output_fields: string[]; direct: boolean }>;
  config: Record<string, unknown>;
}

export interface ComponentInfo {
  id: string;
  kind: "spout" | "state_spout" | "bolt";
  num_tasks: number;
  num_executors: number;
}

export type TaskGroups = Record<string, { tasks: number[]; executors: number }>;

export interface WorkerInfo {
  worker: number;
  node: string | null;
  slot: number | null;
  address: string | null;
  pid: number | null;
  status: string;
  message: string | null;
  uptime_secs: number;
  restarts: number;
  components: TaskGroups;
}

export interface Changed {
  name: string;
  workers: { components: TaskGroups }[];
  warnings: string[];
}

export interface Killed {
  drained: boolean;
}

export interface LogChunk {
  text: string;
  cursor: string;
}

export interface Metrics {
  topology: Measures;
  bottleneck: Bottleneck;
  components: ComponentMetrics[];
  edges: Edge[];
  checkpoint: { id: number; bytes: number; age_secs: number; duration_secs: number } | null;
}

export interface Bottleneck {
  kind: string;
  component: string | null;
  task: number | null;
  summary: string;
  advice: string | null;
}

export type Tally = Record<"emitted" | "executed" | "acked" | "failed" | "retries" | "dead_letters" | "restarts", number>;

export interface Measures {
  counts: Tally;
  rates: Tally;
  complete_latency: Spread | null;
  execute_latency: Spread | null;
  process_latency: Spread | null;
  capacity: number;
  backpressure: number;
  queued_bytes: number;
  queue_wait_secs: number;
  pending: number;
  held: number;
  oldest_held_secs: number;
  lag: number | null;
}

export interface Spread {
  count: number;
  mean: number;
  p50: number | null;
  p99: number | null;
  max: number | null;
}

export interface ComponentMetrics extends Measures {
  id: string;
  kind: ComponentInfo["kind"];
  state: string;
  inputs: Input[];
  outputs: Output[];
  custom: Record<string, Custom>;
  tasks: (Measures & { task: number; worker: number })[];
}

export interface Input {
  component: string;
  stream: string;
  executed: number;
  acked: number;
  failed: number;
  execute_latency: Spread | null;
  process_latency: Spread | null;
}

export interface Output {
  stream: string;
  emitted: number;
  transferred: number;
  acked: number;
  failed: number;
  complete_latency: Spread | null;
}

export type Custom =
  | { kind: "counter"; count: number; rate: number }
  | { kind: "gauge"; value: number }
  | { kind: "histogram"; values: Spread | null };

export interface Edge {
  from: string;
  stream: string;
  to: string;
  grouping: string;
  fields: string[];
  rate: number | null;
}

export interface History {
  points: Point[];
}

export interface Point extends Pick<Tally, "emitted" | "executed" | "acked" | "failed" | "retries"> {
  time_ms: number;
  p50: number | null;
  p99: number | null;
}

export interface Failures {
  time_ms: number;
  causes: Cause[];
  held: { component: string; held: number; task: number; oldest_secs: number; summary: string }[];
}

export interface Cause {
  key: string;
  summary: string;
  kind: string;
  spout: string | null;
  component: string | null;
  stall: "held" | "executing" | "queued" | null;
  count: number;
  recent: number;
  first_ms: number;
  last_ms: number;
  examples: {
    time_ms: number;
    message: string | null;
    task: number | null;
    tuple: string | null;
    error: string;
    age_secs: number | null;
    held_secs: number | null;
  }[];
}

export interface Tuples {
  tuples: Sample[];
  cursor: number;
}

export interface Sample {
  time_ms: number;
  component: string;
  task: number;
  received_from: string | null;
  stream: string;
  fields: string[];
  values: unknown[];
}
