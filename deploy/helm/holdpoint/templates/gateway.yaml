{{- $context := dict "root" . "unit" (dict "name" "gateway") }}
apiVersion: v1
kind: Service
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
spec:
  selector: {{- include "holdpoint.selector" $context | nindent 4 }}
  ports: [{ name: http, port: 7420, targetPort: http }]
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "holdpoint.metadata" $context | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      secretName: {{ required "Set ingress.tlsSecret: the gateway carries tokens, so its Ingress needs TLS." .tlsSecret | quote }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ include "holdpoint.name" $ }}-gateway, port: { name: http } } }
{{- end }}
{{- end }}
