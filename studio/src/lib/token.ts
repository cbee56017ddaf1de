import { keepToken } from "../../../internal/api/docs/token.js";

export { findToken, signOut, token } from "../../../internal/api/docs/token.js";

/** A browser refuses to put other characters in a header. */
export const isSendable = (value: string): boolean => /^[ -~]*$/.test(value.trim());

export function switchToken(value: string): void {
  keepToken(value);
  location.reload();
}
