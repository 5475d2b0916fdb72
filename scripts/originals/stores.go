// barrierbench's `field` workload on one thread, through Go's own write barrier.
//
// Usage: stores off|on. Prints a line for each pair of slices: the nanoseconds that it takes to
// store a pointer, and an integer. With `on`, only slices within a marking count.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	lanes          = 8
	holders        = 224 // as in a working set of 16K
	passesPerSlice = 18  // about 8,192 stores
	slices         = 10000
	ballastNodes   = 1 << 20 // a list that keeps each marking going for many slices
)

// From a holder to its value, in each half of a pass.
var distances = [...]int{10, 23}

// It takes 32 bytes, as barrierbench's objects do.
type node struct {
	reference *node
	plain     uintptr
	padding   [2]uintptr
}

type store struct{ holder, value *node }

// The flag that the barrier itself tests.
//
//go:linkname writeBarrier runtime.writeBarrier
var writeBarrier uint32

func (each *store) reference() { each.holder.reference = each.value }
func (each *store) plainly()   { each.holder.plain = uintptr(unsafe.Pointer(each.value)) }

//go:noinline
func storeReferences(stream [][lanes]store) {
	for index := range stream {
		step := &stream[index]
		step[0].reference()
		step[1].reference()
		step[2].reference()
		step[3].reference()
		step[4].reference()
		step[5].reference()
		step[6].reference()
		step[7].reference()
	}
}

//go:noinline
func storePlainly(stream [][lanes]store) {
	for index := range stream {
		step := &stream[index]
		step[0].plainly()
		step[1].plainly()
		step[2].plainly()
		step[3].plainly()
		step[4].plainly()
		step[5].plainly()
		step[6].plainly()
		step[7].plainly()
	}
}

func nanosecondsPerStore(kernel func([][lanes]store), stream [][lanes]store) float64 {
	start := time.Now()
	for pass := 0; pass < passesPerSlice; pass++ {
		kernel(stream)
	}
	return float64(time.Since(start)) / float64(passesPerSlice*len(stream)*lanes)
}

func markForEver() {
	var ballast *node
	for count := 0; count < ballastNodes; count++ {
		ballast = &node{reference: ballast}
	}
	for {
		runtime.GC()
		runtime.KeepAlive(ballast)
	}
}

func main() {
	wantsMarking := os.Args[1] == "on"
	isAsWanted := func() bool { return (atomic.LoadUint32(&writeBarrier) != 0) == wantsMarking }
	debug.SetGCPercent(-1)
	nodes := make([]*node, holders)
	for index := range nodes {
		nodes[index] = new(node)
	}
	const half = holders / 2
	stream := make([][lanes]store, len(distances)*holders/lanes)
	for position := 0; position < len(stream)*lanes; position++ {
		index := position % holders
		value := (1-index/half)*half + (index+distances[position/holders])%half
		stream[position/lanes][position%lanes] = store{nodes[index], nodes[value]}
	}
	if wantsMarking {
		go markForEver()
	}
	times := make([][2]float64, 0, slices)
	for len(times) < slices {
		began := isAsWanted()
		whole := nanosecondsPerStore(storeReferences, stream)
		if began && isAsWanted() {
			times = append(times, [2]float64{whole, nanosecondsPerStore(storePlainly, stream)})
		}
	}
	for _, pair := range times {
		fmt.Println(pair[0], pair[1])
	}
}
