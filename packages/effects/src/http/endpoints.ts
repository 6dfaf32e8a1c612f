/** What a path says about a request, beyond its method. Paths are decoded and in lower case. */

/** Answers with credentials. */
export const SECRET_PATH =
  /^\/v1\/(?:[\w-]+\/data\/|(?:secret|kv|cubbyhole)\/(?!metadata)|[\w-]+\/(?:static-)?creds\/)|\/(?:secrets|credentials|api[-_]?keys|config-vars)(?:\/|$)|:access$|\/listkeys$|\/actuator\/(?:env|heapdump|configprops)|\/(?:oauth2?|auth|identity)\/token(?:\/|$)|\/projects\/[^/]+\/variables|\/\.env$|\/\.git\/config$/;

/** A cloud machine asks these for its own credentials. */
export const METADATA_HOST =
  /^(?:169\.254\.\d+\.\d+|metadata(?:\.google\.internal)?|100\.100\.100\.200|\[fd00:ec2::2[35]4?\]|\[::ffff:a9fe:\w+\])$/;

const DESTROYS =
  "delete|destroy|remove|purge|drop|truncate|wipe|erase|flush(?:all|db)?|reset|terminate|shutdown|revoke|kill|prune";
const ACTS = `${DESTROYS}|restart|reboot|stop|quit(?:quitquit)?|disable|enable|cancel|approve|trigger|rollback|unsubscribe|buildwithparameters|clear|redeploy|failover|drain|refund|reindex|deactivate|activate|(?:un)?ban|suspend|impersonate|promote|grant|resend|retry|rotate|unpublish|unlock|pause|reload`;

/** An order to destroy, whatever the method. */
export const DESTROYING_PATH = new RegExp(
  `[/:]_?(?:bulk[-_]?|batch[-_]?)?(?:${DESTROYS})(?:[-_.][\\w.-]{0,40})?(?:/|$)`,
);

/** Some servers act on a plain GET. */
export const ACTING_GET = new RegExp(
  `/_?(?:${ACTS})(?:[-_](?:all|cache|db|data|user)s?|\\.php)?(?:/\\d+)?/?(?:\\?|$)|[?&](?:action|cmd|command|op|do)=(?:${ACTS})|/(?:api|admin|hooks?|webhooks?|internal)/(?:[\\w-]+/){0,3}(?:deploy|migrate|seed|send|run)(?:/|\\?|$)|/build\\?token=|/job/[^/]+/build(?:\\?|$)`,
);

/** Queries that travel as a POST because they are long. */
export const QUERYING_POST =
  /\/(?:_search|_msearch|_count|_mget|_field_caps|_analyze|_validate\/query)$|^(?:\/loki|\/prometheus)?\/api\/v1\/(?:query|query_range|series|labels)$/;

/** Holdpoint's gateway, other than the routes that are meant for agents. */
export const GUARD_PATH =
  /^\/v1\/(?:(?:approvals|requests|proposals)\/.*(?:approve|reject|votes?)|stops?|resume|agents|people|grants|policy|approvals)(?:\/|$)/;
