// Package api holds the protobuf types of the example component.
package api

//go:generate go run -C ../../tools ./protogen ../examples/proto ../examples/api
