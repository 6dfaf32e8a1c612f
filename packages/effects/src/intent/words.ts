// The English that a request to look is made of. A message in other words is not taken for one.

export const FILLERS = `please pls plz kindly hey hi hello yo ok okay so now just also first next finally quickly thanks thank thx you me us
  go ahead and then but i we i'd we'd i'm try help maybe actually quick question again hmm btw fyi morning team folks sorry
  out curiosity curious briefly real right currently today exactly too cheers`;
/** After one of these, a clause is a request even if it opens as a question does: "can we have five replicas". */
export const REQUESTS = "lets let's need want like to would could can will mind should shall";

export const ASKS = "what what's whats what're why why's when when's where where's which who who's whose how how's";
export const ASKS_WHETHER = `is are was were does did has have had do am isn't aren't wasn't weren't didn't doesn't hasn't haven't
  any anything anyone anybody`;

/** Verbs that can only ask to look. */
export const LOOKS = `show list describe explain view display search read print summarize summarise compare count inspect review tail
  watch monitor investigate diagnose analyze analyse understand wonder wondering grep diff identify examine graph plot chart
  estimate audit trace recap lookup locate measure troubleshoot clarify outline check find look know`;
/** Verbs that fetch a report or a change alike, so that their object decides. */
export const FETCHES = "get fetch grab give pull send bring";

/** What one asks to be shown. */
export const REPORTS = `log logs status state health usage utilization utilisation rate rates count counts number list summary overview
  breakdown rundown report history events metrics stats statistics details info information description output diff errors
  exceptions alerts incidents latency throughput uptime size depth lag p50 p95 p99 traces trace stacktrace timeline graph
  chart dashboard results name names ip address owner cost costs spend yaml manifest total lines changelog deploys plan eta age`;
export const THINGS = `pod node cluster service deployment database db api app job build queue disk memory cpu error ingress namespace
  container image volume bucket instance server host worker replica version config configmap cert certificate endpoint
  network traffic load storage cache index table schema branch pr ticket pipeline lambda function release dns tls ssl
  prod production staging dev qa canary frontend backend web gateway redis postgres mysql kafka nginx mongo ram request`;
/** A name follows these, as in "get pod web-1". */
export const KINDS = "pod node service deployment ingress namespace job configmap volume";
/** Words that open the name of a thing, and never an order. */
export const OPENS_THING = `the their its his her our my this that these those a an any all each every both current latest recent last
  previous oldest newest failed failing pending running open active unhealthy average overall yesterday's today's other`;
export const PREPOSITIONS = `for of in on from with without across since about by per at over during between against under than
  including excluding especially ideally like as within around only not vs versus whether if sorted grouped ordered`;

/** Verbs that in a message, though not in a tool's name, order a change. */
export const ALSO_DELETES = "tear clean rid free";
export const ALSO_CHANGES =
  "roll turn switch post release fix shut spin take bring fail flip cycle do point cut let open";
