const rule = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });
const TESTS = "\\.test\\.ts$";

module.exports = {
  forbidden: [
    rule(
      "services-meet-on-the-bus",
      "A service never imports another.",
      { path: "^services/([^/]+)/" },
      { path: "^services/", pathNot: "^services/$1/" },
    ),
    rule(
      "only-cli-starts-services",
      "No other package imports a service.",
      { path: "^(packages|workflows)/", pathNot: "^packages/cli/" },
      { path: "^services/" },
    ),
    rule("nothing-imports-cli", "The CLI is the top layer.", { pathNot: "^packages/cli/" }, { path: "^packages/cli/" }),
    rule(
      "pure-core-does-no-io",
      "protocol, effects, rules and lifecycle use no file, process, network or timer.",
      // parsers.ts reads the parsers' own WebAssembly on first use, and nothing else.
      {
        path: "^packages/(protocol|effects|rules|lifecycle)/",
        pathNot: [TESTS, "^packages/effects/src/parsers\\.ts$"],
      },
      { dependencyTypes: ["core"], pathNot: "^(node:)?(crypto|module|path|path/posix|url|util)$" },
    ),
    rule(
      "pure-core-stays-below",
      "The pure packages import only one another.",
      { path: "^packages/(protocol|effects|rules|lifecycle)/", pathNot: TESTS },
      { path: "^(packages|services|workflows)/", pathNot: "^packages/(protocol|effects|rules|lifecycle)/" },
    ),
    rule(
      "workflows-stand-alone",
      "Workflow code is replayed, so it imports nothing that could change under it.",
      { path: "^workflows/", pathNot: TESTS },
      { path: "^(packages|services)/" },
    ),
    rule(
      "no-circles",
      "Modules that import each other cannot be read apart.",
      {},
      // That file holds only types. A spec's handler takes a scene, whose settings hold specs.
      { circular: true, viaOnly: { pathNot: "^packages/effects/src/spec/types\\.ts$" } },
    ),
    rule("resolvable", "An import that cannot be followed would escape these rules.", {}, { couldNotResolve: true }),
  ],
  options: {
    parser: "swc",
    doNotFollow: { path: "node_modules" },
    // This parser cannot read JSX, so biome.json holds the console to its boundary.
    exclude: { path: "^(packages|services)/[^/]+/dist/|^services/console/" },
    enhancedResolveOptions: {
      exportsFields: ["exports"],
      conditionNames: ["import", "require", "node", "default", "types"],
    },
  },
};
