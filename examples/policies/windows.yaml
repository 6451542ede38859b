# In production, releases go on only in London's office hours.
apiVersion: towpath.dev/v1alpha1
kind: ClusterReleasePolicy
metadata:
  name: office-hours
spec:
  namespaceSelector:
    matchLabels: { tier: production }
  windows:
    - days: [Mon, Tue, Wed, Thu]
      from: '09:00'
      to: '17:00'
      timeZone: Europe/London
    - days: [Fri]
      from: '09:00'
      to: '12:00'
      timeZone: Europe/London
