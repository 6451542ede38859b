replicaCount: 4
# Default: registry.example/shop, tagged with the chart's version.
image: ''
podAnnotations: {}
# Two Applications in one namespace need different names here.
serviceName: shop
