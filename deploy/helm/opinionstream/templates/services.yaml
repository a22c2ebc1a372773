{{- range $component := list "learner" "replica" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "opinionstream.name" $ }}-{{ $component }}
  labels: {{- include "opinionstream.labels" $ | nindent 4 }}
spec:
  selector: {{- include "opinionstream.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
  ports:
    - { name: http, port: 8000, targetPort: http }
{{- end }}
