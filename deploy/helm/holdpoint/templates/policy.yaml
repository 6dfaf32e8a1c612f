apiVersion: v1
kind: ConfigMap
metadata: {{- include "holdpoint.metadata" (dict "root" . "unit" (dict "name" "policy")) | nindent 2 }}
data:
  policy.yaml: {{ toJson .Values.policy }}
