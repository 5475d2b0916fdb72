(* barrierbench's workloads of field stores on one thread, through OCaml's own caml_modify.

   Usage: stores WORKLOAD. Prints a line for each pair of slices: the nanoseconds that it takes to
   store a reference, and an integer. *)

let lanes = 8
let holders = 224 (* as in a working set of 16K *)
let distances = [| 10; 23 |] (* from a holder to its value, in each half of a pass *)
let passes_per_slice = 256 (* long, since the clock counts microseconds *)
let slices = 1000

(* With its header it takes 32 bytes, as barrierbench's objects do. *)
type node = { mutable reference : node; mutable plain : int; padding : int }

let rec nothing = { reference = nothing; plain = 0; padding = 0 }
let block count = Array.init count (fun index -> { nothing with padding = index })

(* The stream holds pairs of a holder and a value. *)
let[@inline] at (stream : node array) word = Array.unsafe_get stream word
let[@inline] modify stream word = (at stream word).reference <- at stream (word + 1)
let[@inline] plainly stream word = (at stream word).plain <- Obj.magic (at stream (word + 1))

(* Both are written out, since the compiler inlines no function that is an argument. *)
let[@inline never] store_references stream =
  for step = 0 to (Array.length stream / (2 * lanes)) - 1 do
    let word = step * 2 * lanes in
    modify stream word;
    modify stream (word + 2);
    modify stream (word + 4);
    modify stream (word + 6);
    modify stream (word + 8);
    modify stream (word + 10);
    modify stream (word + 12);
    modify stream (word + 14)
  done

let[@inline never] store_plainly stream =
  for step = 0 to (Array.length stream / (2 * lanes)) - 1 do
    let word = step * 2 * lanes in
    plainly stream word;
    plainly stream (word + 2);
    plainly stream (word + 4);
    plainly stream (word + 6);
    plainly stream (word + 8);
    plainly stream (word + 10);
    plainly stream (word + 12);
    plainly stream (word + 14)
  done

let[@inline] nanoseconds_per_store kernel stream =
  let start = Unix.gettimeofday () in
  for _ = 1 to passes_per_slice do
    kernel stream
  done;
  (Unix.gettimeofday () -. start) *. 1e9 /. float (passes_per_slice * Array.length stream / 2)

(* A collection makes old all that was allocated before it. *)
let old count =
  let nodes = block count in
  Gc.full_major ();
  nodes

let () =
  let whole = Array.make slices 0.0 and plain = Array.make slices 0.0 in
  let stream = Array.make (2 * Array.length distances * holders) nothing in
  let half = holders / 2 in
  let sources, value_of =
    match Sys.argv.(1) with
    | "field" ->
        let nodes = old holders in
        (nodes, fun index far -> nodes.((if index < half then half else 0) + (far mod half)))
    | "young" ->
        let values = old (holders / 8) in
        (block holders, fun _ far -> values.(far mod Array.length values))
    | "old-to-young" ->
        let nodes = old holders in
        let values = block (holders / 8) in
        (nodes, fun _ far -> values.(far mod Array.length values))
    | name -> invalid_arg name
  in
  let collections = (Gc.quick_stat ()).minor_collections in
  for position = 0 to (Array.length stream / 2) - 1 do
    let index = position mod holders in
    stream.(2 * position) <- sources.(index);
    stream.((2 * position) + 1) <- value_of index (index + distances.(position / holders))
  done;
  for slice = 0 to slices - 1 do
    whole.(slice) <- nanoseconds_per_store store_references stream;
    plain.(slice) <- nanoseconds_per_store store_plainly stream
  done;
  if (Gc.quick_stat ()).minor_collections <> collections then failwith "a collection ran";
  Array.iter2 (Printf.printf "%f %f\n") whole plain
