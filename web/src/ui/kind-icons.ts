import {
  Box,
  Braces,
  ChartColumn,
  Cog,
  Cpu,
  Database,
  Diamond,
  File,
  Globe,
  type IconNode,
  Layers,
  Plug,
  RadioTower,
  Rows3,
  Send,
  SquareTerminal,
  Table2,
  TextSearch,
  Users,
  Workflow,
  Zap,
} from "lucide";
import type { Role } from "../uid";

const byKind: ReadonlyMap<string, IconNode> = new Map(
  Object.entries({
    topic: Rows3,
    table: Table2,
    file: File,
    index: TextSearch,
    dashboard: ChartColumn,
    api: Globe,
    mqtt: RadioTower,
    device: Cpu,
    subject: Braces,
    service: Box,
    connector: Plug,
    group: Users,
    producer: Send,
    flink: Zap,
    ksql: SquareTerminal,
    streams: Workflow,
    layer: Layers,
  }),
);

const byRole: Record<Role, IconNode> = { dataset: Database, job: Cog, column: Diamond };

export const iconOf = (kind: string, role: Role): IconNode => byKind.get(kind) ?? byRole[role];
