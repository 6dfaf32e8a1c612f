{{- $unit := merge (dict "name" "streams" "service" "setup" "servers" (list "nats")) (deepCopy .Values.defaults) }}
{{- $context := dict "root" . "unit" $unit }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 280
  template: {{- include "holdpoint.pod" $context | nindent 4 }}
{{- if .Values.networkPolicy.enabled }}
---
# A hook too, so that the Job reaches NATS in a namespace that denies by default.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec: {{- include "holdpoint.networkPolicy" $context | nindent 2 }}
{{- end }}
