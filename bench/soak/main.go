// Command soak puts two replicas under mixed traffic and store faults for as
// long as it is told, checks every answer, and prints how their resources
// moved. Run it in the repository. The soak itself is TestSoak in e2e, so that
// the short one that every change passes is the same as the long one.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"
)

func main() {
	log.SetFlags(0)
	length := flag.Duration("for", 15*time.Minute, "how long to send traffic")
	rate := flag.Int("rate", 60, "the most requests in a second")
	seed := flag.Uint64("seed", 1, "chooses the traffic and the faults")
	flag.Parse()

	const setUp = 5 * time.Minute
	test := exec.Command("go", "test", "symbolserver/e2e", "-v", "-count=1", "-run=^TestSoak$", fmt.Sprint("-timeout=", *length+setUp),
		fmt.Sprint("-soak.for=", *length), fmt.Sprint("-soak.rate=", *rate), fmt.Sprint("-soak.seed=", *seed))
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	if err := test.Run(); err != nil {
		log.Fatalf("the soak failed: %v", err)
	}
}
