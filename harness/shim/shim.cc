#include "harness/shim/shim.h"

#include <benchmark/benchmark.h>

#include <cmath>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

struct bb_shim_run {
    benchmark::State &state;
};

namespace {

using Run = benchmark::BenchmarkReporter::Run;

bb_shim_options options;

/* Keeps the runs, so that nothing is written until all of them are in. */
class Recorder : public benchmark::BenchmarkReporter {
  public:
    bool ReportContext(const Context &given) override {
        name_width = given.name_field_width;
        return true;
    }

    void ReportRuns(const std::vector<Run> &runs) override {
        batches.push_back(runs);
    }

    size_t name_width = 0;
    std::vector<std::vector<Run>> batches;
};

/* The library may give the two different runs: --benchmark_display_aggregates_only does that. */
std::unique_ptr<Recorder> for_display;
std::unique_ptr<Recorder> for_file;

/* The library timed a body that only handed totals over. Its aggregates of a counter are right,
 * though, so every row's times are rewritten from ns_per_op. */
Run with_measured_time(Run run) {
    for (auto &counter : run.counters) {
        /* The spread of an all-zero counter is 0/0, and JSON has no NaN. */
        counter.second.value = std::isfinite(counter.second.value) ? counter.second.value : 0;
    }
    double value = run.counters["ns_per_op"];
    if (run.run_type == Run::RT_Iteration) {
        run.iterations = static_cast<benchmark::IterationCount>(run.counters["operations"].value);
    }
    bool is_ratio =
        run.run_type == Run::RT_Aggregate && run.aggregate_unit == benchmark::kPercentage;
    run.real_accumulated_time =
        is_ratio ? value : value * 1e-9 * static_cast<double>(run.iterations);
    run.cpu_accumulated_time = run.real_accumulated_time;
    return run;
}

void write_report(const Recorder &recorder, benchmark::BenchmarkReporter &reporter) {
    Recorder::Context context;
    context.name_field_width = recorder.name_width;
    reporter.ReportContext(context);
    for (std::vector<Run> batch : recorder.batches) {
        for (Run &run : batch) {
            run = with_measured_time(run);
        }
        reporter.ReportRuns(batch);
    }
    reporter.Finalize();
}

} // namespace

const char *bb_shim_start(const bb_shim_options *given) {
    options = *given;
    std::string repetitions = "--benchmark_repetitions=" + std::to_string(options.repetitions);
    /* These override the environment, from which the library also takes its flags. It wants a file
     * to open before it will use a file reporter, but the caller writes the real one. */
    std::vector<const char *> arguments = {"barrierbench",
                                           "--benchmark_out=/dev/null",
                                           "--benchmark_out_format=json",
                                           "--benchmark_min_warmup_time=0",
                                           "--benchmark_enable_random_interleaving=false",
                                           repetitions.c_str(),
                                           options.display_format == BB_SHIM_JSON
                                               ? "--benchmark_format=json"
                                               : "--benchmark_format=console"};
    arguments.insert(arguments.end(), options.flags, options.flags + options.flag_count);
    /* Last, because libraries before 1.9 do not know it and leave it among the rejected. */
    const char *no_dry_run = arguments.emplace_back("--benchmark_dry_run=false");
    int count = static_cast<int>(arguments.size());
    benchmark::Initialize(&count, const_cast<char **>(arguments.data()));
    return count > 1 && arguments[1] != no_dry_run ? arguments[1] : nullptr;
}

void bb_shim_add_context(const char *key, const char *value) {
    benchmark::AddCustomContext(key, value);
}

void bb_shim_register(const char *name, unsigned threads, bb_shim_body *body, void *context) {
    auto run_body = [body, context](benchmark::State &state) {
        bb_shim_run run{state};
        while (state.KeepRunning()) {
            body(context, &run);
        }
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what it registers
    benchmark::RegisterBenchmark(name, run_body)->Iterations(1)->Threads(static_cast<int>(threads));
}

size_t bb_shim_run_registered(void) {
    for_display = std::make_unique<Recorder>();
    for_file = std::make_unique<Recorder>();
    /* The caller explains an empty match itself. */
    std::ostringstream complaints;
    for_display->SetErrorStream(&complaints);
    size_t matches = benchmark::RunSpecifiedBenchmarks(for_display.get(), for_file.get());
    benchmark::ClearRegisteredBenchmarks();
    return matches;
}

void bb_shim_display(void) {
    if (options.display_format != BB_SHIM_NO_REPORT) {
        /* It follows the flags for format, colour and tabular counters. */
        write_report(*for_display, *benchmark::CreateDefaultDisplayReporter());
    }
}

void bb_shim_write_file(FILE *file, const void * /* unused */) {
    using Console = benchmark::ConsoleReporter;
    benchmark::JSONReporter json;
    Console console(options.tabular ? Console::OO_Tabular : Console::OO_None);
    benchmark::BenchmarkReporter &reporter =
        options.file_format == BB_SHIM_CONSOLE
            ? static_cast<benchmark::BenchmarkReporter &>(console)
            : json;
    std::ostringstream text;
    reporter.SetOutputStream(&text);
    reporter.SetErrorStream(&text);
    write_report(*for_file, reporter);
    fputs(text.str().c_str(), file);
}

unsigned bb_shim_thread(const bb_shim_run *run) {
    return static_cast<unsigned>(run->state.thread_index());
}

void bb_shim_set_totals(bb_shim_run *run, double operations, double seconds) {
    bb_shim_set_counter(run, "operations", operations);
    bb_shim_set_counter(run, "seconds", seconds);
    bb_shim_set_counter(run, "ns_per_op", seconds * 1e9 / operations);
}

void bb_shim_set_counter(bb_shim_run *run, const char *name, double value) {
    run->state.counters[name] = value;
}

void bb_shim_set_label(bb_shim_run *run, const char *label) {
    run->state.SetLabel(label);
}
