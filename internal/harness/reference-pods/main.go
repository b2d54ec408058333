// Command reference-pods runs the single-zone part of the reference cluster for scripts/demo-pods.sh, under with-cluster.
// It describes the workloads once they run, and then answers each line of its input. Every answer ends with a line that holds a full stop.
//
//	report   prints what has happened to each workload
//	pace     prints the workloads that went below their pace
//	one-pod  prints the workloads that lost more than one pod
//	settle   waits until every workload is as described
//	mark     forgets what has happened
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

const endOfAnswer = "."

func main() {
	log.SetFlags(0)
	log.SetPrefix("reference-pods: ")
	// It does not read KUBECONFIG, which outside with-cluster may name a real cluster.
	plane := kubetest.Standalone{Host: os.Getenv("CLUSTER_URL"), Token: os.Getenv("CLUSTER_TOKEN"), CertificatePath: os.Getenv("CLUSTER_CA_FILE")}
	if plane.Host == "" {
		log.Fatal("run it under with-cluster")
	}
	cluster := plane.Attach(kubetest.ExitOnError{})
	running := blueprint.Reference().InOneZone().Deploy(kubetest.ExitOnError{}, cluster)
	fmt.Println(running.Blueprint)
	fmt.Println(endOfAnswer)

	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		switch input.Text() {
		case "report":
			fmt.Println(running.Report())
		case "pace":
			printLines(running.Report().BelowPace())
		case "one-pod":
			printLines(running.Report().LostMoreThanOnePod())
		case "settle":
			running.WaitUntilSettled()
			running.WaitForJobs()
		case "mark":
			cluster.Mark()
		default:
			log.Fatalf("unknown command %q", input.Text())
		}
		fmt.Println(endOfAnswer)
	}
}

func printLines(lines []string) {
	for _, line := range lines {
		fmt.Println(line)
	}
}
