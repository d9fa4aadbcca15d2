apiVersion: v2
name: fairlead
description: A Kubernetes cloud controller manager for OpenStack, CloudStack and Azure
type: application
version: 0.0.0
appVersion: 0.0.0
