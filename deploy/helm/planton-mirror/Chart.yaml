apiVersion: v2
name: planton-mirror
description: A verified mirror of Planton components, Pulumi plugins and the Pulumi CLI
version: 0.1.0
appVersion: 0.1.0
