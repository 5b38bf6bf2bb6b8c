// Orchard is the Go program that tests build. It imports nothing, so that only
// the runtime has to be compiled for each target.
package main

type tree struct{ apples, pears int }

func (t *tree) fruit() int { return t.apples + t.pears }

func weigh(t *tree) int {
	return 150 * t.fruit()
}

//go:noinline
func harvest(trees []*tree) (grams int) {
	for _, t := range trees {
		grams += weigh(t)
	}
	return grams
}

func main() {
	println(harvest([]*tree{{3, 4}, {5, 6}}))
}
