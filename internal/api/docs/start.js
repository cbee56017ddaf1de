// Starts Swagger UI, with plugins that fit it to this service.
import { findToken, keepToken, signOut, token } from "./token.js";

/** Where the service is. A proxy may have put it under a path. */
const service = new URL(".", location.href);

/** Sends requests to where the page came from. The spec's own server is the root of the host. */
const sameService = {
  statePlugins: {
    spec: {
      wrapActions: {
        updateJsonSpec: (update) => (spec) => update({ ...spec, servers: [{ url: service.href.replace(/\/$/, "") }] }),
      },
    },
  },
};

/** Makes Authorize and Logout sign in and out as Studio does. */
const sharedToken = {
  statePlugins: {
    auth: {
      wrapActions: {
        authorizeWithPersistOption: (authorize) => (schemes) => {
          keepToken(schemes.bearer?.value ?? "");
          return authorize(schemes);
        },
        logout: () => signOut,
      },
    },
  },
};

/** A string, an empty container, or a mark that a space or a new line goes with. */
const JSON_PART = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;

/**
 * Lays out a JSON text and changes only its spacing.
 * @param {string} json
 * @returns {string}
 */
function indented(json) {
  let depth = 0;
  const newLine = () => "\n".padEnd(1 + 2 * depth);
  return json.replace(JSON_PART, (part) => {
    switch (part) {
      case "{": case "[": depth++; return part + newLine();
      case "}": case "]": depth--; return newLine() + part;
      case ",": return part + newLine();
      case ":": return ": ";
      default: return part.trim();
    }
  });
}

/** Swagger UI would parse an answer to lay it out, which rounds large numbers and reorders members. */
const exactAnswers = {
  wrapComponents: {
    responseBody: (Original, { React }) => (props) => {
      if (!/json/i.test(props.contentType)) return React.createElement(Original, props);
      const options = { language: "json", downloadable: true, fileName: "response.json", canCopy: true };
      return React.createElement(props.getComponent("HighlightCode", true), options, indented(props.content));
    },
  },
};

/** @type {Map<string, string | undefined>} What was in the editor, by operation and media type. */
const bodies = new Map();

/** Gives each media type a body of its own, which begins as its example. Swagger UI would keep the other type's. */
const bodyForEachType = {
  statePlugins: {
    oas3: {
      wrapActions: {
        setRequestContentType: (set, system) => ({ value: type, pathMethod }) => {
          const { oas3Actions, oas3Selectors, specSelectors } = system;
          const previous = oas3Selectors.requestContentType(...pathMethod);
          if (previous && previous !== type) {
            bodies.set(`${pathMethod} ${previous}`, oas3Selectors.requestBodyValue(...pathMethod));
            const example = ["paths", ...pathMethod, "requestBody", "content", type, "example"];
            const value = bodies.get(`${pathMethod} ${type}`) ?? specSelectors.specJson().getIn(example);
            // The caller of this action may go on to empty the body.
            queueMicrotask(() => oas3Actions.setRequestBodyValue({ value, pathMethod }));
          }
          return set({ value: type, pathMethod });
        },
      },
    },
  },
};

// This script runs before Swagger UI's has loaded, so that the token leaves the address at once.
await Promise.all([findToken(), new Promise((resolve) => addEventListener("DOMContentLoaded", resolve))]);

const ui = SwaggerUIBundle({
  url: new URL("openapi.yaml", service).href,
  dom_id: "#swagger-ui",
  deepLinking: true,
  validatorUrl: null,
  plugins: [sameService, sharedToken, exactAnswers, bodyForEachType].map((plugin) => () => plugin),
  onComplete() {
    if (token()) ui.preauthorizeApiKey("bearer", token());
  },
});
