// The page at /docs: Swagger UI, on this service's own description.

const root = new URL(".", location.href).href;

/** The description's paths begin at the host, but a proxy may serve the API under a path of its own. */
function underRoot(request) {
  const { pathname, search } = new URL(request.url, root);
  return request.loadSpec ? request : { ...request, url: root + pathname.slice(1) + search };
}

window.SwaggerUIBundle({
  dom_id: "#app",
  url: `${root}openapi.json`,
  requestInterceptor: underRoot,
  supportedSubmitMethods: ["get", "post", "put"], // so that trying the routes out cannot delete a project
  persistAuthorization: false, // its token is its own, and goes with the page
  validatorUrl: null, // or it would send the description's address to swagger.io
  defaultModelsExpandDepth: 0,
});
