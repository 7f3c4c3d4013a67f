{{- $action := include "unmoor.lint.action" . }}
{{- if ne $action "Off" }}
{{- /* Under Deny, this still warns of the mistakes that an update keeps. */}}
{{- $warned := ternary "UPDATE" "CREATE, UPDATE" (eq $action "Deny") }}
{{- include "unmoor.lint.policy" (dict "top" . "name" "lint" "action" "Warn" "operations" $warned) }}
{{- end }}
{{- if eq $action "Deny" }}
{{- include "unmoor.lint.policy" (dict "top" . "name" "lint-deny" "action" "Deny" "operations" "CREATE, UPDATE") }}
{{- end }}
