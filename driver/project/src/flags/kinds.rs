//! What each compiler flag does to the meaning of a source, and so what evocov does with it.
//!
//! A flag that is in none of these lists is unknown. Nothing that is passed on may make a compiler
//! write a file or load a program.

use evocov_model::deviation::Deviation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FlagKind {
    /// It changes the meaning, and gcc and clang both take it. Every build gets it.
    Portable,
    /// It changes the meaning or what is accepted, but not every compiler takes it. A build of the
    /// tests gets it if its compiler does.
    Dialect,
    /// The source can tell it only by a predefined macro, so that macro is all that tests need.
    Visible,
    /// It chooses the machine, about which the project's compiler is asked.
    Machine,
    Harmless,
    Unknown,
}

/// In this and all other lists of switches, a name stands for both `-fNAME` and `-fno-NAME`.
pub(super) const PORTABLE_SWITCHES: &str = "asm associative-math builtin common \
    delete-null-pointer-checks dollars-in-identifiers fast-math finite-math-only gnu89-inline \
    math-errno ms-extensions pack-struct reciprocal-math rounding-math short-enums short-wchar \
    signed-char signed-zeros strict-aliasing strict-overflow trapping-math \
    unsafe-math-optimizations unsigned-char wrapv";

pub(super) const PORTABLE: &str = "-ansi -pthread -trigraphs -ffreestanding -fhosted \
    -ffp-contract=fast -ffp-contract=off -ffp-contract=on -fpack-struct=1 -fpack-struct=2 \
    -fpack-struct=4 -fpack-struct=8 -fpack-struct=16";

/// Only C++ has these. A `*` stands for any ending.
const PORTABLE_CXX_SWITCHES: &str = "access-control aligned-new char8_t constexpr-depth=* \
    elide-constructors gnu-keywords operator-names sized-deallocation strict-enums template-depth* \
    threadsafe-statics";

pub(super) const X86_FEATURES: &str = "adx aes avx avx2 avx512bf16 avx512bitalg avx512bw avx512cd \
    avx512dq avx512f avx512fp16 avx512ifma avx512vbmi avx512vbmi2 avx512vl avx512vnni \
    avx512vpopcntdq avxvnni bmi bmi2 clflushopt clwb crc32 cx16 f16c fma fma4 fsgsbase gfni lzcnt \
    mmx movbe ms-bitfields pclmul popcnt prfchw rdrnd rdseed rtm sha sse sse2 sse3 sse4 sse4.1 \
    sse4.2 sse4a ssse3 vaes vpclmulqdq xop xsave";

pub(super) const X86_PROCESSORS: &str = "native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 alderlake \
    amdfam10 athlon64 atom barcelona bdver1 bdver2 bdver3 bdver4 bonnell broadwell btver1 btver2 \
    cannonlake cascadelake cooperlake core-avx-i core-avx2 core2 corei7 corei7-avx goldmont \
    goldmont-plus haswell icelake-client icelake-server ivybridge k8 nehalem nocona opteron \
    rocketlake sandybridge sapphirerapids silvermont skylake skylake-avx512 tigerlake tremont \
    westmere znver1 znver2 znver3";

const DIALECT_SWITCHES: &str = "abi-version=* blocks bracket-depth=* check-new concepts concepts-ts \
    constexpr-cache-depth=* constexpr-loop-limit=* constexpr-ops-limit=* constexpr-steps=* \
    coroutines coroutines-ts cx-fortran-rules cx-limited-range declspec delayed-template-parsing \
    excess-precision=* exec-charset=* ext-numeric-literals extended-identifiers float-store \
    honor-infinities honor-nans input-charset=* lax-vector-conversions permissive plan9-extensions \
    signaling-nans signed-bitfields single-precision-constant sso-struct=* strict-flex-arrays* \
    strong-eval-order* unsigned-bitfields wide-exec-charset=* wrapv-pointer";

/// Recent compilers refuse code for these, unless a flag says otherwise.
const ERRORS_BY_DEFAULT: &str = "c++11-narrowing changes-meaning declaration-missing-parameter-type \
    enum-constexpr-conversion implicit implicit-function-declaration implicit-int \
    incompatible-function-pointer-types incompatible-pointer-types int-conversion narrowing \
    non-pod-varargs register reserved-user-defined-literal return-mismatch template-body";

/// Exceptions and type information are here because GoogleTest needs both, and code that compiles
/// without them means the same with them.
const VISIBLE_SWITCHES: &str =
    "cf-protection* exceptions openmp* pic PIC pie PIE rtti stack-protector*";

const HARMLESS: &str = "-c -E -S -H -M* -g* -W* -pedantic* --pedantic* -pipe -v -Q* -R* -p -pg -s -L* -l* \
    -T* -u* -z* -shared* -static* --static -rdynamic -pie -no-pie -nostdlib* -nodefaultlibs \
    -nostartfiles -nolibc --coverage -coverage --param=* -save-temps* -no-canonical-prefixes \
    -stdlib=libstdc++ -rtlib=* --rtlib=* -unwindlib=* -emit-pch -time --verbose \
    --system-header-prefix=* --no-system-header-prefix=* --serialize-diagnostics=*";

/// These speak of messages, debugging, instrumentation and linking.
const REPORTING_SWITCHES: &str = "addrsig analyzer* ansi-escape-codes asynchronous-unwind-tables \
    callgraph-info* canonical-system-headers caret-diagnostics color-diagnostics concepts-diagnostics* \
    condition-coverage constexpr-backtrace-limit=* coverage-* crash-diagnostics* data-sections debug-* \
    deps-* diagnostics-* direct-access-external-data dump-* dwarf* eliminate-unused-debug-* elide-type \
    emit-class-debug-always error-limit=* fat-lto-objects file-compilation-dir=* file-prefix-map=* \
    function-sections gnu-unique harden* ident instrument-functions* keep-inline-functions \
    keep-static-* limit-debug-info lto* macro-backtrace-limit=* macro-prefix-map=* max-errors=* \
    merge-debug-strings message-length=* module-mapper=* modules-ts opt-info* \
    patchable-function-entry=* pch-* plt pretty-templates profile* random-seed=* record-* \
    sanitize* save-optimization-record semantic-interposition show-* split-lto-unit split-stack \
    stack-check* stack-clash-protection stack-usage standalone-debug syntax-only tabstop=* \
    template-backtrace-limit=* test-coverage time-* tls-model=* track-macro-expansion* \
    trivial-auto-var-init=* unwind-tables use-cxa-atexit use-ld=* use-linker-plugin var-tracking* \
    verbose-asm visibility* working-directory zero-call-used-regs=* zero-initialized-in-bss";

/// These choose optimisations, which keep the meaning of code that has no undefined behaviour.
/// With `trapv`, an overflow ends the program; for evocov it is a finding in any case.
const OPTIMISING_SWITCHES: &str = "aggressive-loop-optimizations align-* auto-inc-dec bit-tests \
    branch-* caller-saves code-hoisting combine-stack-adjustments compare-elim conserve-stack \
    cprop-registers crossjumping cse-* dce defer-pop delayed-branch devirtualize* dse early-inlining \
    expensive-optimizations finite-loops forward-propagate function-cse gcse* graphite* \
    guess-branch-probability hoist-adjacent-loads if-conversion* implement-inlines \
    implicit-inline-templates indirect-inlining inline* ipa-* ira-* isolate-erroneous-paths-* ivopts \
    jump-tables lifetime-dse* live-range-shrinkage loop-* lra-remat merge-all-constants \
    merge-constants modulo-sched* move-loop-* omit-frame-pointer optimize-* partial-inlining \
    peel-loops peephole* predictive-commoning prefetch-loop-arrays ree rename-registers reorder-* \
    rerun-cse-after-loop sched* section-anchors sel-sched* shrink-wrap* slp-vectorize split-* ssa-* \
    stack-reuse=* store-merging strength-reduce strict-volatile-bitfields strict-vtable-pointers \
    thread-jumps toplevel-reorder tracer trapv tree-* unit-at-a-time unroll* unswitch-loops \
    variable-expansion-in-unroller vect* version-loops-for-strides web whole-program-vtables";

/// The flags of the kind `Machine` that evocov can follow on x86. They either leave the code as it
/// is built here, or show in the compiler's answers to the probe.
const UNDERSTOOD_ON_X86: &str = "-m32 -m64 -march=i?86 -march=pentium* -mtune=* -mcpu=* -mcmodel=* -mfpmath=sse \
    -mred-zone -mno-red-zone -momit-leaf-frame-pointer -mno-omit-leaf-frame-pointer -mstackrealign \
    -mpreferred-stack-boundary=* -mincoming-stack-boundary=* -mtls-* -mfentry -mrecord-mcount \
    -mshstk -mindirect-branch* -mfunction-return=* -mharden-sls=* -mretpoline* -mvzeroupper \
    -mno-vzeroupper -mprefer-* -mbranches-within-32B-boundaries -maccumulate-outgoing-args \
    -minline-all-stringops -mno-align-stringops -mcld -mstack-protector-guard* --target=* -specs=* \
    --specs=*";

/// Whether a list has this word, or a pattern with one `*` or `?` that fits it.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|pattern| {
        if let Some(start) = pattern.strip_suffix('*') {
            return word.starts_with(start);
        }
        match pattern.split_once('?') {
            Some((start, end)) => {
                word.len() == pattern.len() && word.starts_with(start) && word.ends_with(end)
            }
            None => pattern == word,
        }
    })
}

/// Whether `word` turns one of the listed switches on or off. `prefix` is `-f` or `-m`.
fn is_switch(word: &str, prefix: &str, list: &str) -> bool {
    word.strip_prefix(prefix)
        .is_some_and(|name| listed(list, name.strip_prefix("no-").unwrap_or(name)))
}

/// Classifies a flag that has no operand in a word of its own.
pub(super) fn kind(word: &str) -> FlagKind {
    let allowed_error = word.strip_prefix("-Wno-error=").or(word.strip_prefix("-Wno-"));
    // Without SSE the host cannot pass a `double`.
    let is_x86_feature = is_switch(word, "-m", X86_FEATURES) && !listed("-mno-sse -mno-sse2", word)
        || word.strip_prefix("-march=").is_some_and(|name| listed(X86_PROCESSORS, name));
    if listed(PORTABLE, word)
        || word.starts_with("-fno-builtin-")
        || is_switch(word, "-f", PORTABLE_SWITCHES)
        || is_switch(word, "-f", PORTABLE_CXX_SWITCHES)
        || is_x86_feature
    {
        FlagKind::Portable
    } else if is_switch(word, "-f", DIALECT_SWITCHES)
        || allowed_error.is_some_and(|name| listed(ERRORS_BY_DEFAULT, name))
    {
        FlagKind::Dialect
    } else if word.starts_with("-O") || is_switch(word, "-f", VISIBLE_SWITCHES) {
        FlagKind::Visible
    } else if listed("-m* --target=* --sysroot=* -specs=* --specs=*", word) {
        FlagKind::Machine
    } else if word != "-undef" && listed(HARMLESS, word)
        || word == "-w"
        || is_switch(word, "-f", REPORTING_SWITCHES)
        || is_switch(word, "-f", OPTIMISING_SWITCHES)
    {
        FlagKind::Harmless
    } else {
        FlagKind::Unknown
    }
}

/// Whether evocov follows this flag of the kind `Machine`, given that the compiler builds for x86.
pub(crate) fn is_understood_on_x86(flag: &str) -> bool {
    listed(UNDERSTOOD_ON_X86, flag)
}

/// The flags that make clang read a source as gcc does under `flag`.
pub(crate) fn clang_spelling(flag: &str) -> &'static [&'static str] {
    match flag {
        "-fsingle-precision-constant" => &["-Xclang", "-cl-single-precision-constant"],
        "-fplan9-extensions" => &["-fms-extensions"],
        _ => &[],
    }
}

/// How a flag that is passed on takes the real build away from what the solver models.
pub(crate) fn deviation(flag: &str) -> Option<Deviation> {
    const FLOATING_POINT: &str = "-fassociative-math -fcx-* -fexcess-precision=fast -ffast-math \
        -ffinite-math-only -fno-honor-* -fno-signed-zeros -freciprocal-math -frounding-math \
        -fsingle-precision-constant -funsafe-math-optimizations -mavx512* -mfma* -march=*";
    const CHARACTER_SET: &str = "-fexec-charset=* -finput-charset=* -fwide-exec-charset=*";
    if listed(FLOATING_POINT, flag) && !listed("-march=x86-64 -march=x86-64-v2", flag) {
        Some(Deviation::FloatingPoint)
    } else if listed(CHARACTER_SET, flag) && !flag.to_lowercase().ends_with("=utf-8") {
        Some(Deviation::CharacterSet)
    } else if listed("-funsigned-bitfields -fno-signed-bitfields", flag) {
        Some(Deviation::Layout)
    } else if flag == "-fsso-struct=big-endian" {
        Some(Deviation::ByteOrder)
    } else {
        None
    }
}
