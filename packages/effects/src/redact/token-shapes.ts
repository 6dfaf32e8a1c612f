/**
 * Credentials that can be told by their look alone. Each starts at a word's edge and then runs over one
 * class of characters, none of which means anything to a shell, so a match is linear and hides no code.
 */
export const SHAPES = [
  /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b/, // AWS
  /gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}/,
  /gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|imt|agent)-[\w.-]{16,}/, // GitLab
  /xox[abeprs][-.][\w.-]{10,}|xapp-\d-[\w-]{10,}/, // Slack
  /sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}/, // Model providers
  /[sr]k_(?:live|test|prod)_\w{10,}|whsec_\w{16,}/, // Stripe
  /AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}/, // Google
  /(?:npm|hf|gsk|r8|sbp|nfp|lin_api|ntn|shp(?:at|ca|pa|ss)|do[opr]_v1)_[A-Za-z0-9]{28,}/,
  /(?:dckr_pat|pscale_(?:tkn|pw|oauth)|sb_secret|glsa|glc|sntry[su]|fo1|figd)_[\w=-]{20,}/,
  /pypi-AgE[\w-]{30,}|rubygems_[a-f0-9]{40,}|pul-[a-f0-9]{40}|dapi[a-f0-9]{32}/,
  /(?:xai|pplx|tskey|PMAK|NRAK|HRKU)-(?=[\w-]{0,40}\d)[\w-]{24,}/,
  /hv[sbr]\.[\w-]{20,}|dp\.(?:pt|st|ct|sa)\.[\w.-]{30,}/, // Vault, Doppler
  /[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}|ATATT3[\w=-]{40,}/, // Terraform Cloud, Atlassian
  /SG\.[\w-]{16,}\.[\w-]{16,}|key-[a-f0-9]{32}\b|SK[a-f0-9]{32}\b/, // SendGrid, Mailgun, Twilio
  /AGE-SECRET-KEY-1[A-Z0-9]{50,}/,
  /S[UAONCX][A-Z2-7]{56}\b/, // A NATS seed.
  /eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/, // A JWT.
  /(?<=hp_(?:agent|person)\.[\w-]{1,64}\.)[\w-]{4,}/, // The name stays, to say whose token it was.
  /(?:bot)?\d{8,12}:AA[\w-]{30,}/, // Telegram
  /(?<=hooks\.slack\.com\/(?:services|workflows|triggers)\/)[A-Za-z0-9/]{20,}/,
  /(?<=discord(?:app)?\.com\/api\/webhooks\/\d{1,24}\/)[\w-]{20,}/,
];

/** Every shape, with what must stand before it, holds such a run. Finding none is far quicker than trying each shape. */
export const LONG_RUN = /(?:^|[^\w.=-])[\w.=-]{15}/;

export const TOKEN_SHAPE = new RegExp(
  `(?:(?<![\\w-])|(?<=\\\\[nrt]|%3D|%20|\\s-[a-zA-Z]|:-))(?:${SHAPES.map((shape) => shape.source).join("|")})`,
  "g",
);
