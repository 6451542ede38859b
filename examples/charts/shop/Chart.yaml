apiVersion: v2
name: shop
description: The least that a chart needs to be released
version: 1.0.0
