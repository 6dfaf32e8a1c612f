{{- range $unit := include "holdpoint.units" . | fromJson }}
{{- $context := dict "root" $ "unit" $unit }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
spec:
  replicas: {{ $unit.replicas }}
  {{- if $unit.pool }}
  # Its volumes attach to one node at a time.
  strategy: { type: Recreate }
  {{- else }}
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  {{- end }}
  selector:
    matchLabels: {{- include "holdpoint.selector" $context | nindent 6 }}
  template: {{- include "holdpoint.pod" $context | nindent 4 }}
{{- if gt (int $unit.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "holdpoint.selector" $context | nindent 6 }}
{{- end }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
spec: {{- include "holdpoint.networkPolicy" $context | nindent 2 }}
{{- end }}
{{- if $unit.pool }}
{{- range empty $unit.workspaceClaim | ternary (list "-state" "-workspace") (list "-state") }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "holdpoint.metadata" (merge (dict "suffix" .) $context) | nindent 2 }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  {{- with $unit.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ quote $unit.storage.size }} } }
{{- end }}
{{- end }}
{{- end }}
