// Starts Swagger UI. A token in the address moves to the tab's own storage before anything else loads, so that it
// lasts through a reload but is not in the history or in a link that is copied.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  sessionStorage.setItem("satay-token", address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

addEventListener("DOMContentLoaded", () => {
  const ui = SwaggerUIBundle({
    url: "/openapi.yaml",
    dom_id: "#swagger-ui",
    deepLinking: true,
    validatorUrl: null,
    onComplete() {
      const token = sessionStorage.getItem("satay-token");
      if (token) ui.preauthorizeApiKey("bearer", token);
    },
  });
});
