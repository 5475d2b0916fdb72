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
        context = std::make_unique<Context>(given);
        return true;
    }

    void ReportRuns(const std::vector<Run> &runs) override {
        batches.push_back(runs);
    }

    std::unique_ptr<Context> context;
    std::vector<std::vector<Run>> batches;
};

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

void write_report(const Recorder &recorder, bb_shim_format format, FILE *file) {
    if (format == BB_SHIM_NO_REPORT) {
        return;
    }
    benchmark::JSONReporter json;
    benchmark::ConsoleReporter console(benchmark::ConsoleReporter::OO_None);
    benchmark::BenchmarkReporter &reporter =
        format == BB_SHIM_JSON ? static_cast<benchmark::BenchmarkReporter &>(json) : console;
    std::ostringstream text;
    reporter.SetOutputStream(&text);
    reporter.SetErrorStream(&text);
    reporter.ReportContext(*recorder.context);
    for (std::vector<Run> batch : recorder.batches) {
        for (Run &run : batch) {
            run = with_measured_time(run);
        }
        reporter.ReportRuns(batch);
    }
    reporter.Finalize();
    fputs(text.str().c_str(), file);
}

size_t run_registered(Recorder &recorder) {
    /* The caller explains an empty match itself. */
    std::ostringstream complaints;
    recorder.SetErrorStream(&complaints);
    size_t matches = benchmark::RunSpecifiedBenchmarks(&recorder);
    benchmark::ClearRegisteredBenchmarks();
    return matches;
}

} // namespace

const char *bb_shim_start(const bb_shim_options *given) {
    options = *given;
    /* These override the environment, from which the library also takes its flags. */
    std::vector<const char *> arguments = {"barrierbench",
                                           "--benchmark_out=",
                                           "--benchmark_min_warmup_time=0",
                                           "--benchmark_repetitions=1",
                                           "--benchmark_format=console",
                                           "--benchmark_out_format=json"};
    arguments.insert(arguments.end(), options.flags, options.flags + options.flag_count);
    int count = static_cast<int>(arguments.size());
    benchmark::Initialize(&count, const_cast<char **>(arguments.data()));
    return count > 1 ? arguments[1] : nullptr;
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

size_t bb_shim_run_silently(void) {
    Recorder recorder;
    return run_registered(recorder);
}

void bb_shim_run_and_report(void) {
    Recorder recorder;
    if (run_registered(recorder) == 0) {
        recorder.context = std::make_unique<Recorder::Context>();
    }
    write_report(recorder, options.display_format, stdout);
    write_report(recorder, options.file_format, options.file);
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
