import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Status } from "./shapes";

export const StatusContext = createContext<Status | undefined>(undefined);

export function useStatus(): Status {
  const status = useContext(StatusContext);
  if (!status) throw new Error("views are shown only once the status is known");
  return status;
}
