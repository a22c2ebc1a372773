{{- if .Values.retrain.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "opinionstream.name" . }}-retrain
  labels: {{- include "opinionstream.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.retrain.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 7200
      template:
        metadata:
          labels: {{- include "opinionstream.labels" . | nindent 12 }}
            app.kubernetes.io/component: retrain
        spec:
          restartPolicy: Never
          {{- include "opinionstream.pod" . | nindent 10 }}
          containers:
            - command: [retrain-and-promote]
              resources: {{ toJson .Values.retrain.resources }}
              {{- include "opinionstream.container" . | nindent 14 }}
{{- end }}
