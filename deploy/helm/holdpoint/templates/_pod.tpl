{{- define "holdpoint.pod" -}}
{{- $values := .root.Values }}
{{- $unit := .unit }}
{{- $prefix := include "holdpoint.name" .root }}
{{- $isExecutor := eq $unit.service "executor" }}
{{- $share := printf "%s-%s" (required "Set sharesPrefix: see docs/deployment.md." $values.sharesPrefix) $unit.service -}}
metadata:
  labels: {{- include "holdpoint.selector" . | nindent 4 }}
  annotations: {{ toJson $unit.podAnnotations }}
spec:
  automountServiceAccountToken: false
  # A Service named holdpoint would otherwise set HOLDPOINT_PORT.
  enableServiceLinks: false
  imagePullSecrets:
    {{- range $values.image.pullSecrets }}
    - name: {{ quote . }}
    {{- end }}
  nodeSelector: {{ toJson $unit.nodeSelector }}
  tolerations: {{ toJson $unit.tolerations }}
  {{- if eq $unit.service "setup" }}
  restartPolicy: Never
  {{- else if $isExecutor }}
  # The sandbox mounts its own /proc, which Kubernetes allows only to a pod in a user namespace.
  hostUsers: false
  {{- with $values.executor.runtimeClassName }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  {{- else }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "holdpoint.selector" . | nindent 10 }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
  containers:
    - name: {{ $unit.service }}
      image: "{{ required "Set image.repository to where you pushed the image." $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
      {{- if eq $unit.service "setup" }}
      args: [setup, streams]
      {{- else }}
      args: [serve, {{ $unit.service }}]
      ports:
        - { name: metrics, containerPort: 9464 }
        {{- if eq $unit.service "gateway" }}
        - { name: http, containerPort: 7420 }
        {{- end }}
      startupProbe: { httpGet: { path: /healthz, port: metrics }, periodSeconds: 2, failureThreshold: 90 }
      livenessProbe: { httpGet: { path: /healthz, port: metrics }, timeoutSeconds: 5, failureThreshold: 6 }
      readinessProbe: { httpGet: { path: /readyz, port: metrics }, timeoutSeconds: 4, periodSeconds: 5 }
      {{- end }}
      {{- if eq $unit.service "gateway" }}
      # Requests go on arriving until every proxy has heard that the pod is leaving.
      lifecycle: { preStop: { sleep: { seconds: 5 } } }
      {{- end }}
      env:
        {{- range $name, $value := mergeOverwrite (include "holdpoint.settings" . | fromYaml) $unit.env }}
        {{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
        {{- if $text }}
        - { name: {{ quote $name }}, value: {{ quote $text }} }
        {{- end }}
        {{- end }}
        {{- if eq $unit.service "audit" }}
        - name: HOLDPOINT_CLICKHOUSE_PASSWORD
          valueFrom:
            secretKeyRef:
              name: {{ $values.clickhouse.passwordSecret | default $share | quote }}
              key: {{ empty $values.clickhouse.passwordSecret | ternary "clickhouse-writer.password" "password" }}
        {{- end }}
        {{- if and (eq $unit.service "approvals") $values.temporal.apiKeySecret }}
        - name: HOLDPOINT_TEMPORAL_API_KEY
          valueFrom: { secretKeyRef: { name: {{ quote $values.temporal.apiKeySecret }}, key: apiKey } }
        {{- end }}
      envFrom:
        {{- range $unit.envSecrets }}
        - secretRef: { name: {{ quote . }} }
        {{- end }}
      resources: {{ toJson $unit.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
        {{- if $isExecutor }}
        procMount: Unmasked
        seccompProfile: {{ toJson $values.executor.seccompProfile }}
        appArmorProfile: {{ toJson $values.executor.appArmorProfile }}
        {{- else }}
        seccompProfile: { type: RuntimeDefault }
        {{- end }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        - { name: share, mountPath: /var/lib/holdpoint/share, readOnly: true }
        {{- range $unit.servers }}
        {{- if (get $values .).tls.secret }}
        - { name: tls-{{ . }}, mountPath: /var/lib/holdpoint/tls/{{ . }}, readOnly: true }
        {{- end }}
        {{- end }}
        {{- if eq $unit.service "policy" }}
        - { name: policy, mountPath: /etc/holdpoint, readOnly: true }
        {{- else if eq $unit.service "audit" }}
        - { name: state, mountPath: /var/lib/holdpoint/audit }
        {{- else if $isExecutor }}
        - { name: state, mountPath: /var/lib/holdpoint/executor }
        - { name: workspace, mountPath: {{ quote $unit.workspace }} }
        {{- end }}
        {{- range $unit.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
    - { name: share, secret: { secretName: {{ quote $share }}, defaultMode: 288 } }
    {{- range $server := $unit.servers }}
    {{- with (get $values $server).tls.secret }}
    - { name: tls-{{ $server }}, secret: { secretName: {{ quote . }}, defaultMode: 288 } }
    {{- end }}
    {{- end }}
    {{- if eq $unit.service "policy" }}
    - { name: policy, configMap: { name: {{ $prefix }}-policy } }
    {{- else if $unit.claim }}
    - { name: state, persistentVolumeClaim: { claimName: {{ quote $unit.claim }} } }
    {{- else if eq $unit.service "audit" }}
    - { name: state, emptyDir: {} }
    {{- else if $isExecutor }}
    - { name: state, persistentVolumeClaim: { claimName: {{ $prefix }}-{{ $unit.name }}-state } }
    - name: workspace
      persistentVolumeClaim:
        claimName: {{ $unit.workspaceClaim | default (printf "%s-%s-workspace" $prefix $unit.name) | quote }}
    {{- end }}
    {{- range $unit.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
