// What the words in the name of a project's task or script say about it.

/** A name that starts with one of these only builds or checks, whatever follows. */
export const CHECKS = `test tests spec lint check verify validate build compile assemble bundle typecheck format fmt generate gen codegen
  make repro reproduce debug bench benchmark coverage watch analyze analyse print show list describe`;
export const ONLY_LOOKS = "status check lint validate verify info list plan diff dry pending";
/** At the end of a name, these may say what it does, or only where it does it: `deploy_test.py`, `deploy:test`. */
export const MAY_ONLY_LOOK = "test tests spec generate version";
/** Work that is local even for a framework's task, which starts with access to the application's data. */
export const LOCAL_WORK = `assets precompile rubocop standard brakeman doc docs yard rdoc routes urls clean clobber cache tmp log default ci
  stats notes annotate i18n translations tailwindcss tailwind webpacker rspec cucumber features dev serve server help
  discover config warmup models graph spectacular dusk pest pint stan insights ide helper link
  types example examples demo mock mocks migration service`;

/** Verbs of development, whatever their object. */
export const DEVELOPS = `start preview prepack postinstall distclean mostlyclean tidy vet audit scan inspect package pack jar war uberjar
  assembly transpile minify uglify concat render plot visualize visualise draw parse count compare profile measure evaluate eval
  train predict simulate fuzz scaffold prettify linting testing checks summarize summarise summary find calc calculate compute
  preprocess tokenize instrument develop repl codemod refactor autofix outdated tree why explain doctor usage targets projects
  properties wrapper depend recompile smoke vendor`;
/** Words that mean development on their own or together, but not beside a word that is not known: `convert-trials`. */
export const DEVELOPS_ALONE = `all run prepare setup bootstrap init configure fix cleanup optimize optimise compress copy extract convert sort
  rebuild regen regenerate split install update tools image images shell up logs ps tasks docker compose pull pre commit
  api worker client env files boot spring cy phx open browsers declarations`;
/** Too general to vouch for a name. */
export const VAGUE = "server service migration link config log features models";
/** Things that live in the project, and the usual kinds of test and build. */
export const PROJECT_THINGS = `unit e2e integration functional acceptance regression conformance specs suite cov cover snapshot snapshots
  fixtures golden goldens benchmarks perf race asan msan ubsan sanitize memcheck typings typing type tsc ts js jsx tsx mjs cjs esm
  umd dts css scss style styles html pdf epub man markdown md readme changelog toc book site storybook stories playground
  sandbox proto protos protobuf grpc openapi swagger graphql gql bindings stubs headers manifests crds deepcopy deps dependencies
  dependency lock lockfile requirements venv virtualenv modules imports exports license licenses licence spelling spell spellcheck
  locale locales l10n messages icons sprites fonts svg favicon favicons thumbnails screenshots sitemap static dist lib libs src
  source sources binary binaries bin exe wasm native ios android web browser desktop electron linux darwin macos windows
  py py2 py3 pypy python js java classes size circular cycles duplicates unused deadcode complexity hooks precommit prepush
  quality qa sanity syntax grammar parser sdk cli app main local autoload dialyzer credo clippy jacoco spotless kover dokka
  pitest scalafix comments whitespace symbols links diagram diagrams charts eunit ct xref timeout copyright header sourcemaps bundles
  apidoc apidocs godoc javadoc tsan bindata ast gofmt gofumpt goimports schemas website strings objs objects intl gettext dataset datasets pods plop kernel firmware cs wheel wheels sdist defconfig menuconfig sobelow typescript pretty security artifacts screenshot vendored plugin plugins extension worker components theme templates entrypoints matrix authors contributors`;

export const SHIPS = `deploy redeploy undeploy publish unpublish release ship promote rollout rollback provision upload push apply rotate
  revoke restart reboot failover terminate shutdown decommission charge refund payout payouts notify broadcast announce grant
  ban impersonate anonymize anonymise reindex invalidate scale drain cutover hotfix rekey offboard onboard suspend deactivate
  submit send mirror replicate golive`;
export const DESTROYS =
  "destroy teardown nuke wipe purge drop truncate erase obliterate uninstall expunge shred deprovision eject";
/** These are harmless only when the name also says that what goes is local and can be made again. */
export const REMOVES = "delete del remove rm prune reset restore flush kill killall evict expire";
export const REMAKEABLE = `cache caches css build dist deps modules artifacts unused imports logs log tmp temp snapshots coverage comments
  generated output duplicates whitespace fixtures lockfile venv code file function method class lines`;
export const PLATFORMS = `k8s kube kubectl helm terraform tf pulumi ansible infra aws gcp azure cloud cdk staging stage remote live heroku
  vercel netlify fly cloudflare cdn lambda ecs eks gke vm vms instances registry servers hosts nodes sentry crowdin algolia datadog firebase supabase`;
export const MIGRATES = "migrate backfill reseed";
/** Things that others depend on, so that any change to them matters. */
export const SHARED = `db database databases flyway liquibase ecto redis mongo postgres mysql elasticsearch kafka queue queues user users admin
  superuser volume volumes bucket buckets customer customers account accounts orders tenant tenants backup backups releases branches
  tags cluster s3 dns email emails mail newsletter sms invoices notifications payments billing subscriptions stripe slack webhooks
  secret secrets credentials password passwords keys certs certificates permissions roles uploads sessions jobs firewall cron issues
  tickets repos members flags prices maintenance payment subscription refunds credits balances ledger payroll subscribers`;
/** Even to generate or make one of these is to act on a live system. */
export const ISSUED =
  "admin superuser invoices payouts refunds credits secrets credentials password passwords keys public";
/** As often a part of the source code, so that only some verbs count. */
export const STORES = "schema data table tables migration migrations prisma records rows index indexes stack";
export const STORE_CHANGES = `reset clean cleanup clear flush delete remove prune restore seed load setup update up down run fresh refresh revert
  redo undo sync import recreate repair baseline push rollback start`;
export const EDITS_SOURCE = "fix patch edit replace make run start add write copy resolve";
/** Verbs of change whose object is usually in the project. Any other that leads a name is taken to reach beyond it. */
export const ALSO_LOCAL = `apply update create insert modify change append rename move merge commit install upgrade stop set save sync import
  configure bump resize rebuild refresh reload regenerate expand extend increase decrease adjust dedupe deduplicate exec execute
  release publish pin boot`;
