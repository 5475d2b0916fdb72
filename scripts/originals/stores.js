// barrierbench's workloads of field stores on one thread, through V8's or JavaScriptCore's barrier.
//
// Usage: node --expose-gc stores.js WORKLOAD, or jsc stores.js -- WORKLOAD. Prints a line for each
// pair of slices: the nanoseconds that it takes to store a reference, and a small integer.
"use strict";

const ENGINE =
    typeof process === "object"
        ? { workload: process.argv[2], collect: gc, print: console.log, v8: require("v8") }
        : { workload: arguments[0], collect: fullGC, print };
const nowMs = ENGINE.v8 ? () => performance.now() : () => preciseTime() * 1e3;

const LANES = 8;
const HOLDERS = 224; // as in a working set of 16K
const DISTANCES = [10, 23]; // from a holder to its value, in each half of a pass
const PASSES_PER_SLICE = 72;
const SLICES = 2000; // so few that reading the clock does not fill the nursery

// It takes 32 bytes in JavaScriptCore, as barrierbench's objects do, and 40 in V8.
class Node {
    constructor() {
        this.reference = null;
        this.plain = 0;
    }
}

// From text, so that the lanes are written out. Both kernels check the holder's shape.
function kernelOf(name, field) {
    const lane = (_, at) => `stream[word + ${2 * at}].${field} = stream[word + ${2 * at + 1}];`;
    return eval(`(function ${name}(stream) {
        for (let word = 0; word < stream.length; word += ${2 * LANES}) {
            ${Array.from({ length: LANES }, lane).join(" ")}
        }
    })`);
}

const storeReferences = kernelOf("storeReferences", "reference");
const storePlainly = kernelOf("storePlainly", "plain");

function block(count) {
    return Array.from({ length: count }, () => new Node());
}

// An object that survives two collections is old.
function promoted(nodes) {
    ENGINE.collect();
    ENGINE.collect();
    return nodes;
}

function streamOf(sources, valueOf) {
    const stream = [];
    for (const distance of DISTANCES) {
        sources.forEach((holder, index) => stream.push(holder, valueOf(index, index + distance)));
    }
    return stream;
}

const WORKLOADS = {
    field() {
        const nodes = promoted(block(HOLDERS));
        const half = HOLDERS / 2;
        return streamOf(nodes, (index, far) => nodes[(index < half ? half : 0) + (far % half)]);
    },
    young() {
        const values = promoted(block(HOLDERS / 8));
        return streamOf(block(HOLDERS), (_, far) => values[far % values.length]);
    },
    "old-to-young"() {
        const nodes = promoted(block(HOLDERS));
        const values = block(HOLDERS / 8);
        return streamOf(nodes, (_, far) => values[far % values.length]);
    },
};

function nanosecondsPerStore(kernel, stream) {
    const start = nowMs();
    for (let pass = 0; pass < PASSES_PER_SLICE; pass++) {
        kernel(stream);
    }
    return ((nowMs() - start) * 1e6) / ((PASSES_PER_SLICE * stream.length) / 2);
}

// Only V8 says whether it collected. JavaScriptCore's barrier looks at no generation.
function printTimes(stream) {
    const numbers = [];
    stream.forEach((each, word) => numbers.push(word % 2 ? word : each));
    const [whole, plain] = [new Float64Array(SLICES), new Float64Array(SLICES)];
    const collections = ENGINE.v8 && new ENGINE.v8.GCProfiler();
    collections?.start();
    for (let slice = 0; slice < SLICES; slice++) {
        whole[slice] = nanosecondsPerStore(storeReferences, stream);
        plain[slice] = nanosecondsPerStore(storePlainly, numbers);
    }
    if (collections?.stop().statistics.length > 0) {
        throw new Error("a collection ran");
    }
    whole.forEach((time, slice) => ENGINE.print(`${time} ${plain[slice]}`));
}

printTimes(WORKLOADS[ENGINE.workload]());
