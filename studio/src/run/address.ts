import { useState } from "preact/hooks";
import { here } from "../lib/route";

/** A filter that is kept in the address, so that a link shares it. A change adds nothing to the browser's history. */
export function useFilter(name: string): [value: string, set: (value: string) => void] {
  const [, redraw] = useState({});
  const set = (value: string): void => {
    location.replace(here({ [name]: value }));
    redraw({}); // The route follows only after an event, and a field must not lag behind what is typed.
  };
  return [new URLSearchParams(here({}).split("?")[1]).get(name) ?? "", set];
}
