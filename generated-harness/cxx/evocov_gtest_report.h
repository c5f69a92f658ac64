/* Writes the XML that --gtest_output asks for. GoogleTest's own writer would see only one test, since each
 * runs in a process of its own. */
#ifndef EVOCOV_GTEST_REPORT_H
#define EVOCOV_GTEST_REPORT_H

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

namespace evocov {

class Report {
public:
    /* `flag` is empty, `xml`, `xml:FILE` or `xml:FOLDER/`. Says why if it is anything else. */
    bool open(const std::string &flag, const std::string &program)
    {
        if (flag.empty())
            return true;
        if (flag != "xml" && flag.compare(0, 4, "xml:") != 0) {
            std::fprintf(stderr, "--gtest_output=%s: these tests write only XML; use xml or xml:FILE\n", flag.c_str());
            return false;
        }
        path_ = flag.size() > 4 ? flag.substr(4) : "test_detail.xml";
        if (path_.back() == '/')
            path_ += program.substr(program.rfind('/') + 1) + ".xml";
        void *shared = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        message_ = shared != MAP_FAILED ? static_cast<char *>(shared) : nullptr;
        return true;
    }

    void start(const testing::TestInfo &info)
    {
        results_.push_back(Result{&info, 0, 0, ""});
        started_ = std::chrono::steady_clock::now();
    }

    /* This is called in the test's own process. */
    void note_failure(const testing::TestPartResult &result)
    {
        if (message_ != nullptr && message_[0] == 0)
            std::snprintf(message_, room, "%s:%d\n%s", result.file_name() ? result.file_name() : "", result.line_number(), result.message());
    }

    /* Given 0 if it has passed, 1 if it has failed or 2 if it was skipped. */
    void end(int how)
    {
        Result &result = results_.back();

        result.how = how;
        result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
        result.message = message_ != nullptr && message_[0] != 0 ? message_ : "The test's output says why it has failed.";
        if (message_ != nullptr)
            message_[0] = 0;
    }

    bool write() const
    {
        if (path_.empty())
            return true;
        for (std::size_t slash = 0; (slash = path_.find('/', slash + 1)) != std::string::npos;)
            mkdir(path_.substr(0, slash).c_str(), 0777);
        std::FILE *file = std::fopen(path_.c_str(), "w");
        if (file != nullptr)
            write_suites(file);
        if (file != nullptr && std::fclose(file) == 0)
            return true;
        std::perror(path_.c_str());
        return false;
    }

private:
    static const std::size_t room = 4096;

    struct Result {
        const testing::TestInfo *info;
        int how;
        double seconds;
        std::string message;
    };

    static std::string escaped(const std::string &text)
    {
        std::string shown;

        for (char letter : text) {
            if (letter == '\n' || std::strchr("<>&\"", letter) != nullptr)
                shown += "&#" + std::to_string(static_cast<int>(letter)) + ";";
            else
                shown += letter >= ' ' && letter <= '~' ? letter : '?';
        }
        return shown;
    }

    void write_head(std::FILE *file, const char *tag, const char *name, std::size_t first, std::size_t end) const
    {
        unsigned counts[3] = {};
        double seconds = 0;

        for (std::size_t at = first; at < end; at++)
            counts[results_[at].how]++, seconds += results_[at].seconds;
        std::fprintf(file, "%s name=\"%s\" tests=\"%zu\" failures=\"%u\" skipped=\"%u\" disabled=\"0\" errors=\"0\" time=\"%.3f\">\n",
                     tag, name, end - first, counts[1], counts[2], seconds);
    }

    void write_suites(std::FILE *file) const
    {
        std::fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", file);
        write_head(file, "<testsuites", "AllTests", 0, results_.size());
        for (std::size_t first = 0, end = 0; first < results_.size(); first = end) {
            const char *suite = results_[first].info->test_suite_name();

            while (end < results_.size() && std::strcmp(results_[end].info->test_suite_name(), suite) == 0)
                end++;
            write_head(file, "  <testsuite", suite, first, end);
            for (std::size_t at = first; at < end; at++)
                write_case(file, results_[at]);
            std::fputs("  </testsuite>\n", file);
        }
        std::fputs("</testsuites>\n", file);
    }

    static void write_case(std::FILE *file, const Result &result)
    {
        const testing::TestInfo &info = *result.info;

        std::fprintf(file, "    <testcase name=\"%s\" file=\"%s\" line=\"%d\" status=\"run\" result=\"%s\" time=\"%.3f\" classname=\"%s\">", info.name(),
                     escaped(info.file()).c_str(), info.line(), result.how == 2 ? "skipped" : "completed", result.seconds, info.test_suite_name());
        if (result.how == 1)
            std::fprintf(file, "<failure message=\"%s\" type=\"\"/>", escaped(result.message).c_str());
        std::fputs(result.how == 2 ? "<skipped/></testcase>\n" : "</testcase>\n", file);
    }

    std::string path_;
    char *message_ = nullptr;
    std::vector<Result> results_;
    std::chrono::steady_clock::time_point started_;
};

}

#endif
