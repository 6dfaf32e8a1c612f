{{- define "holdpoint.name" -}}
{{ contains "holdpoint" .Release.Name | ternary .Release.Name (printf "%s-holdpoint" .Release.Name) | trunc 33 | trimSuffix "-" }}
{{- end }}

{{/* The rest take `root` and a `unit`: the values for one kind of pod, with its `name` and `service`. */}}
{{- define "holdpoint.selector" -}}
app.kubernetes.io/name: holdpoint
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .unit.name }}
{{- end }}

{{- define "holdpoint.metadata" -}}
name: {{ include "holdpoint.name" .root }}-{{ .unit.name }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "holdpoint.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* Every unit that has a Deployment, as JSON by name. */}}
{{- define "holdpoint.units" -}}
{{- $units := dict }}
{{- $servers := dict "approvals" (list "nats" "temporal") "audit" (list "nats" "clickhouse") }}
{{- range $name, $own := .Values.services }}
{{- $fixed := dict "name" $name "service" $name "servers" (get $servers $name | default (list "nats")) }}
{{- $_ := set $units $name (mergeOverwrite (deepCopy $.Values.defaults) $own $fixed) }}
{{- end }}
{{- range $pool, $own := .Values.executor.pools }}
{{- $shared := pick $.Values.executor "resources" "storage" | deepCopy | merge (dict "workspace" $.Values.workspace) }}
{{- $fixed := dict "name" (print "executor-" $pool) "service" "executor" "pool" $pool "replicas" 1 "servers" (list "nats") }}
{{- $_ := set $units $fixed.name (mergeOverwrite (deepCopy $.Values.defaults) $shared $own $fixed) }}
{{- end }}
{{- toJson $units }}
{{- end }}

{{- define "holdpoint.settings" -}}
{{- $values := .root.Values }}
{{- $service := .unit.service }}
HOLDPOINT_NATS_URL: {{ required "Set nats.url to your NATS servers." $values.nats.url | quote }}
HOLDPOINT_WORKSPACE: {{ $values.workspace | quote }}
{{- if eq $service "setup" }}
HOLDPOINT_NATS_REPLICAS: {{ $values.nats.streamReplicas }}
HOLDPOINT_RETENTION_DAYS: {{ $values.nats.retentionDays }}
{{- else if eq $service "policy" }}
HOLDPOINT_POLICY: /etc/holdpoint/policy.yaml
{{- else if eq $service "executor" }}
HOLDPOINT_POOL: {{ .unit.pool | quote }}
{{- else if eq $service "approvals" }}
HOLDPOINT_TEMPORAL_ADDRESS: {{ required "Set temporal.address to your Temporal server." $values.temporal.address | quote }}
HOLDPOINT_TEMPORAL_NAMESPACE: {{ $values.temporal.namespace | quote }}
{{- else if eq $service "audit" }}
HOLDPOINT_CLICKHOUSE_URL: {{ required "Set clickhouse.url to your ClickHouse server." $values.clickhouse.url | quote }}
HOLDPOINT_CLICKHOUSE_USER: {{ $values.clickhouse.user | quote }}
{{- else if eq $service "gateway" }}
HOLDPOINT_PORT: 7420
HOLDPOINT_NATS_PUBLIC_URL: {{ $values.nats.publicUrl | quote }}
HOLDPOINT_TRUSTED_PROXIES: {{ join "," $values.ingress.trustedProxies | quote }}
HOLDPOINT_PUBLIC_URL: {{ $values.publicUrl | default (and $values.ingress.host (print "https://" $values.ingress.host)) | quote }}
{{- end }}
{{- range $server := .unit.servers }}
{{- $tls := (get $values $server).tls }}
{{- if $tls.secret }}
HOLDPOINT_{{ upper $server }}_TLS_CA: /var/lib/holdpoint/tls/{{ $server }}/ca.crt
{{- if $tls.clientCertificate }}
HOLDPOINT_{{ upper $server }}_TLS_CERT: /var/lib/holdpoint/tls/{{ $server }}/tls.crt
HOLDPOINT_{{ upper $server }}_TLS_KEY: /var/lib/holdpoint/tls/{{ $server }}/tls.key
{{- end }}
{{- else if $tls.clientCertificate }}
{{- fail (printf "Set %s.tls.secret to the Secret that holds the client certificate." $server) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "holdpoint.networkPolicy" -}}
{{- $network := .root.Values.networkPolicy -}}
podSelector:
  matchLabels: {{- include "holdpoint.selector" . | nindent 4 }}
policyTypes: [Ingress, Egress]
ingress:
  {{- if eq .unit.service "gateway" }}
  - from: {{ toJson $network.gatewayFrom }}
    ports: [{ port: 7420 }]
  {{- end }}
  {{- with $network.metricsFrom }}
  - from: {{ toJson . }}
    ports: [{ port: 9464 }]
  {{- end }}
egress:
  - to: {{ toJson $network.dns.to }}
    ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
  {{- range .unit.servers }}
  - to: {{ toJson (get $network .).to }}
    ports:
      {{- range (get $network .).ports }}
      - port: {{ . }}
      {{- end }}
  {{- end }}
  {{- range .unit.egress }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
