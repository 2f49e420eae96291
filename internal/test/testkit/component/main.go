// Command component plays a component of any generation. A test appends that
// generation's descriptors to the executable, and a last line that names the
// variable in which it looks for its input. It logs each run to $COMPONENT_LOG, after waiting for $COMPONENT_WAIT.
package main

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() { pulumi.Run(run) }

func run(*pulumi.Context) error {
	wait, _ := time.ParseDuration(os.Getenv("COMPONENT_WAIT")) // it need not be set
	time.Sleep(wait)
	path, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	variable := string(self[bytes.LastIndexByte(self, '\n')+1:])
	input, err := os.ReadFile(os.Getenv(variable))
	if err != nil {
		return fmt.Errorf("read the file in %s: %w", variable, err)
	}
	entry := fmt.Sprintf("stack=%s context=%s operation=%s helper=%s\n%s\n",
		os.Getenv("PULUMI_STACK"), os.Getenv("KUBE_CTX"),
		os.Getenv("PLANTON_IAC_OPERATION"), os.Getenv("PLANTON_KUBE_CREDENTIAL_COMMAND"), input)
	return os.WriteFile(os.Getenv("COMPONENT_LOG"), []byte(entry), 0o600)
}
