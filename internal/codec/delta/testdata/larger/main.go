package main

import (
	"fmt"
	"os"
	"strings"
)

func main() { fmt.Println(strings.ToUpper(strings.Repeat("larger", len(os.Args)))) }
