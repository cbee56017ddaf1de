// Lets whatwg-url share the encoding library with the workflow.

export const { TextDecoder, TextEncoder, percentEncodeAfterEncoding } = platform.part("encoding");
