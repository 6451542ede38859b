# A Slack thread for each version, a page when a release is stuck, and a webhook for every release of one team.
apiVersion: v1
kind: Secret
metadata:
  name: argo-rollouts-notification-secret
  namespace: argo-rollouts
stringData:
  slack-token: xoxb-replace-me
  pager-key: replace-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argo-rollouts-notification-configmap
  namespace: argo-rollouts
data:
  service.slack: |
    token: $slack-token
  service.pagerdutyv2: |
    serviceKeys: { shop: $pager-key }
  service.webhook.audit: |
    url: https://audit.example.com/releases
  # These have no template, so they get the default message.
  subscriptions: |
    - selector: team=shop
      triggers: [on-release-started, on-release-promoted, on-release-aborted]
      recipients: [audit]
  defaultTriggers.slack: |
    [on-rollout-paused, on-rollout-completed, on-rollout-aborted]
  trigger.on-rollout-paused: |
    - send: [in-thread]
  trigger.on-rollout-completed: |
    - send: [in-thread]
  trigger.on-rollout-aborted: |
    - send: [in-thread]
  template.in-thread: |
    message: '*{{ .release.name }}* ({{ .release.images | join ", " }}): {{ .event.message | default .release.phase }}'
    slack:
      groupingKey: '{{ .release.uid }} {{ .release.version }}'
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: shop
  labels: { team: shop }
  annotations:
    notifications.argoproj.io/subscribe.slack: shop-releases
    notifications.argoproj.io/subscribe.on-release-stuck.pagerdutyv2: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: app
          image: shop:v1
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: {}
