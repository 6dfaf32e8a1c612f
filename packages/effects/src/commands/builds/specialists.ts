// Development tools that are met less often, kept apart so that a hook loads them only when it meets one.
import type { CommandSpec } from "../../spec/types.ts";
import { fileRunEffects } from "../runners/interpreters.ts";
import { addsDependency, asksRegistry, builds, formats, namedTask, prints, restores, runsCommand } from "../shared.ts";

export const specialistCommands: CommandSpec[] = [
  {
    program: `tshy node-gyp svelte-package tsc-files rescript purs elm-test solcjs typechain kysely-codegen pgtyped wat2wasm rustdoc
      enumer easyjson go-bindata statik gotests mypyc pyreverse pydeps cibuildwheel sphinx-autobuild pelican rdoc phpdoc jlink
      jpackage csc reportgenerator sourcery swiftgen jazzy elixirc hpack ldc2 cpack premake5 autoheader cpp yacc lex gperf ragel
      antlr4 swig thrift musl-gcc mpicc mpicxx arm-none-eabi-gcc ghdl yosys glslc opt llc lld objcopy biber makeindex d2 gtags
      helm-docs git-cliff conventional-changelog pipreqs patch-package cyclonedx-npm source-map-explorer webpack-bundle-analyzer
      dts-bundle-generator jsonnet ytt kompose tensorboard json-server anvil`,
    ...builds,
    examples: [
      ["arm-none-eabi-gcc -c a.c", "warning"],
      ["jsonnet a.jsonnet -o /etc/a.json", "dangerous"],
    ],
  },
  {
    program: `tslint jshint tstyche borp istanbul dpdm dependency-cruiser sherif lockfile-lint ls-lint bundlesize axe openapi-spec-validator
      go-licenses goconst gocritic gotest xenon darglint pydoclint validate-pyproject check-manifest check-wheel-contents
      pip-licenses diff-cover packwerk flog flay fasterer rubycritic parallel_rspec parallel_test parallel-lint phplint phpcpd
      phpbench phan periphery clang-check include-what-you-use protolint chktex alex write-good proselint woke gitlint
      retire kics regal yamale check-jsonschema jsonschema cookstyle puppet-lint cfn-guard cfn_nag_scan kubesec squawk lizard
      lit gprof callgrind_annotate pprof xcpretty xcbeautify wait-on`,
    ...builds,
    why: "checks the project's code",
    examples: [["tslint -p .", "warning"]],
  },
  {
    program: `elm-format flynt ssort unimport pycln reorder-python-imports add-trailing-comma pyproject-fmt 2to3 rufo scalafix ecs
      stylish-haskell nimpretty latexindent jsonnetfmt markdown-toc misspell dotnet-format gomodifytags rome gts`,
    ...formats,
    examples: [["2to3 -w ~/other", "dangerous"]],
  },
  {
    program: `rsbuild vuepress wxt plasmo web-ext ember ionic cordova spago shadow-cljs hexo jupyter-book napi anchor scarb quarkus bloop
      scala-cli odin dub tree-sitter arduino-cli hatchling towncrier molecule ct opa cue pkl kyverno rbs stree swagger-cli reuse
      lhci backstop circleci vector otelcol manypkg gn`,
    subcommands: {
      "build compile test lint check validate verify generate gen fmt format vet eval export parse clean dev serve preview syntax collect assert":
        builds,
      config: { subcommands: { "validate process": builds } },
    },
    examples: [
      ["anchor test", "warning"],
      ["anchor deploy", "dangerous"],
    ],
  },
  {
    program: "snyk kubescape polaris detect-secrets bearer",
    subcommands: { "test scan audit code": { ...builds, network: true } },
    examples: [["snyk test", "warning"]],
  },
  {
    program: "pyinstrument scalene kernprof viztracer torchrun mono runhaskell ocaml escript",
    flags: { "-o --outfile --output_file": "output", "--nproc_per_node --nproc-per-node -r": "text" },
    flagsFirst: true,
    handler: (call) => fileRunEffects(call, call.operands.length > 0 ? call.operands : ["-"]),
    examples: [
      ["pyinstrument bench.py", "warning"],
      ["scalene manage.py flush", "dangerous"],
    ],
  },
  {
    program: "shx fvm scan-build heaptrack mpirun mpiexec emmake emcmake",
    flags: { "-n -np": "text" },
    ...runsCommand,
    examples: [
      ["shx rm -rf dist", "warning"],
      ["shx rm -rf src", "dangerous"],
    ],
  },
  {
    program: "melos devbox",
    subcommands: { run: { handler: namedTask }, "bootstrap bs": restores, "analyze test format": builds, list: prints },
    examples: [
      ["melos run test", "warning"],
      ["devbox run deploy", "dangerous"],
    ],
  },
  {
    program: "ncu npm-check-updates",
    ...addsDependency,
    when: [{ only: "--format --target -t --dep --deep", ...asksRegistry }],
    examples: [
      ["ncu", "safe"],
      ["ncu -u", "dangerous"],
    ],
  },
  {
    program: "nuget",
    subcommands: { restore: restores, "list search": asksRegistry, pack: builds },
    examples: [["nuget push a.nupkg", "dangerous"]],
  },
  {
    program: "dvc",
    subcommands: {
      "status diff dag doctor list ls": prints,
      "repro add": builds,
      "metrics params exp remote": { subcommands: { "show diff list": prints } },
    },
    examples: [
      ["dvc status", "safe"],
      ["dvc gc -w -c", "dangerous"],
    ],
  },
  {
    program: "act",
    effect: "infra.write",
    why: "runs CI workflows in containers",
    when: [{ flag: "-l --list -n --dryrun", ...builds }],
    examples: [["act -l", "warning"]],
  },
  {
    program: "wp drush",
    verbs: { "list status version info core:status pm:list": "database.read" },
    subcommands: { "eval eval-file config db sql:query php:eval": "database.admin" },
    examples: [
      ["wp plugin list", "safe"],
      ["wp db reset --yes", "dangerous"],
    ],
  },
];
