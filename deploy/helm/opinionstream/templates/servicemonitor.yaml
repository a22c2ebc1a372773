{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "opinionstream.name" . }}
  labels: {{- include "opinionstream.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The learner and the replicas share one job, as the dashboards and alerts expect.
  jobLabel: app.kubernetes.io/instance
  selector:
    matchLabels: {{- include "opinionstream.labels" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if or .Values.secrets .Values.existingSecret }}
      authorization:
        credentials:
          name: {{ .Values.existingSecret | default (include "opinionstream.name" .) }}
          key: METRICS_KEY
      {{- end }}
{{- end }}
