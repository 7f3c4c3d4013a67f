{{/* These take a list: the top context, and "controller" or "agent". */}}

{{- define "unmoor.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "unmoor.selector" -}}
app.kubernetes.io/name: unmoor
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "unmoor.labels" -}}
{{ include "unmoor.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* What both pods have, up to and with their container's common arguments. */}}
{{- define "unmoor.pod" -}}
{{- $top := first . }}
{{- $own := get $top.Values (last .) -}}
serviceAccountName: {{ include "unmoor.name" . }}
# The API server is reached by its address, so no cluster DNS is needed.
dnsPolicy: {{ if and (eq (last .) "controller") (contains ".svc" $top.Values.fence.url) }}ClusterFirst{{ else }}Default{{ end }}
enableServiceLinks: false
imagePullSecrets: {{ toJson $top.Values.image.pullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- with $own.priorityClassName }}
priorityClassName: {{ . }}
{{- end }}
containers:
  - name: {{ last . }}
    image: "{{ $top.Values.image.repository }}:{{ $top.Values.image.tag }}"
    imagePullPolicy: {{ $top.Values.image.pullPolicy }}
    resources: {{ toJson $own.resources }}
    ports:
      - {name: metrics, containerPort: 8080}
      - {name: health, containerPort: 8081}
    startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 1, failureThreshold: 120}
    livenessProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 30, timeoutSeconds: 10}
    readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 30, timeoutSeconds: 10}
    args:
      - {{ last . }}
      - --namespace={{ $top.Release.Namespace }}
      - --stuck-after={{ $top.Values.stuckAfter }}
      - --timeout={{ $top.Values.heal.timeout }}
      - {{ printf "--namespace-selector=%s" $top.Values.heal.namespaceSelector | quote }}
      {{- range $top.Values.heal.allow }}
      - --allow={{ . }}
      {{- end }}
{{- end }}
