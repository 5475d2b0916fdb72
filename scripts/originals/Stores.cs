// barrierbench's workloads of field stores on one thread, through .NET's own write barrier.
//
// Usage: Stores WORKLOAD. Prints a line for each pair of slices: the nanoseconds that it takes to
// store a reference, and an integer.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

// It takes 32 bytes, as barrierbench's objects do.
sealed class Node
{
    public Node Reference;
    public nint Plain;
}

static class Stores
{
    const int Lanes = 8;
    const int Holders = 224; // as in a working set of 16K
    const int PassesPerSlice = 18; // about 8,192 stores
    const int Slices = 10000;
    // From a holder to its value, in each half of a pass.
    static readonly int[] Distances = { 10, 23 };

    // With no bounds check. The stream holds pairs of a holder and a value.
    static ref Node At(ref Node step, int word) => ref Unsafe.Add(ref step, word);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static void Lane(ref Node step, int lane, bool isPlain)
    {
        ref Node value = ref At(ref step, 2 * lane + 1);
        if (isPlain)
            At(ref step, 2 * lane).Plain = Unsafe.As<Node, nint>(ref value);
        else
            At(ref step, 2 * lane).Reference = value;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static void Pass(Node[] stream, bool isPlain)
    {
        for (int word = 0; word < stream.Length; word += 2 * Lanes)
        {
            ref Node step = ref At(ref MemoryMarshal.GetArrayDataReference(stream), word);
            Lane(ref step, 0, isPlain);
            Lane(ref step, 1, isPlain);
            Lane(ref step, 2, isPlain);
            Lane(ref step, 3, isPlain);
            Lane(ref step, 4, isPlain);
            Lane(ref step, 5, isPlain);
            Lane(ref step, 6, isPlain);
            Lane(ref step, 7, isPlain);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void StoreReferences(Node[] stream) => Pass(stream, false);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void StorePlainly(Node[] stream) => Pass(stream, true);

    static double NanosecondsPerStore(Action<Node[]> kernel, Node[] stream)
    {
        long start = Stopwatch.GetTimestamp();
        for (int pass = 0; pass < PassesPerSlice; pass++)
            kernel(stream);
        double elapsed = (Stopwatch.GetTimestamp() - start) * 1e9 / Stopwatch.Frequency;
        return elapsed / (PassesPerSlice * stream.Length / 2);
    }

    // Two collections take the old ones to generation 2.
    static Node[] Block(int count, bool isOld)
    {
        var nodes = new Node[count];
        for (int index = 0; index < count; index++)
            nodes[index] = new Node();
        for (int turn = 0; isOld && turn < 2; turn++)
            GC.Collect();
        return nodes;
    }

    static void Main(string[] arguments)
    {
        string workload = arguments[0];
        Node[] old = Block(workload == "young" ? Holders / 8 : Holders, true);
        Node[] young = Block(workload == "young" ? Holders : Holders / 8, false);
        (Node[] sources, Node[] values) = workload switch
        {
            "field" => (old, old),
            "young" => (young, old),
            "old-to-young" => (old, young),
            _ => throw new ArgumentException(workload),
        };
        var stream = new Node[2 * Distances.Length * Holders];
        for (int position = 0; position < stream.Length / 2; position++)
        {
            int index = position % Holders;
            stream[2 * position] = sources[index];
            stream[2 * position + 1] =
                values[(index + Holders / 2 + Distances[position / Holders]) % values.Length];
        }
        var times = new (double, double)[Slices];
        for (int slice = 0; slice < Slices; slice++)
            times[slice] = (NanosecondsPerStore(StoreReferences, stream),
                            NanosecondsPerStore(StorePlainly, stream));
        if (GC.GetGeneration(old[0]) != 2 || GC.GetGeneration(young[0]) != 0)
            throw new InvalidOperationException("an object is in the wrong generation");
        foreach ((double whole, double plain) in times)
            Console.WriteLine(FormattableString.Invariant($"{whole} {plain}"));
    }
}
