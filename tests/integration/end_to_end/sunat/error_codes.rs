//! Every error code in SUNAT's validation workbook is either triggered by a test or listed here with the
//! reason. The lists are model-labelled.

use std::collections::BTreeSet;

use talonario_tests::fixtures::find_reference_directory;

use super::rules::list_cases;

/// Triggered by the tests of voiding and of issuer settings.
const CHECKED_ELSEWHERE: [&str; 4] = ["2228", "2315", "2957", "3030"];

/// Elements, taxes, legends and operations that the XML writer never emits.
const NEVER_WRITTEN: &str = "
    2364 2426 2595 2596 2597 2635 2636 2637 2884 2898 2899 3052 3064 3065 3074 3092 3095 3096 3109 3115
    3117 3118 3119 3120 3122 3123 3124 3125 3126 3130 3131 3132 3133 3134 3135 3136 3137 3138 3139 3140
    3141 3142 3143 3144 3145 3146 3147 3148 3149 3151 3152 3153 3154 3155 3156 3157 3158 3159 3160 3161
    3162 3163 3164 3165 3166 3167 3168 3169 3170 3171 3172 3173 3175 3181 3194 3204 3240 3241 3242 3243
    3261 3283 3284 3285 3289 3290 3297 3299 3313 3314 3316 3317 3318";

/// Arithmetic relations between amounts that are calculated from the same inputs.
const SUMS: &str = "
    2344 2416 2509 2608 2640 2641 2797 2798 2993 3000 3101 3103 3110 3111 3220 3236 3238 3263 3264 3265
    3266 3270 3271 3272 3273 3274 3275 3276 3277 3278 3280 3282 3292 3293 3294 3296 3298 3300 3301 3302
    3306 3307";

/// Formats of rounded amounts, which rules 2062, 2367, 2370 and 2999 keep in range.
const AMOUNT_FORMATS: &str = "
    2031 2048 2064 2065 2251 2254 2261 2893 2895 2897 3019 3020 3021 3025 3031 3053 3250 3311";

/// Another rule rejects the same input first, with its own code.
const PREEMPTED: &str = "
    1037 2021 2229 2310 2312 2513 2920 3107";

/// Presence, order, uniqueness and codes of elements, which depend only on the XML writer.
const STRUCTURE: &str = "
    1004 1007 1008 1034 1035 1036 2015 2016 2028 2036 2037 2040 2041 2052 2054 2068 2070 2071 2072 2073
    2074 2075 2128 2138 2188 2199 2218 2219 2220 2238 2239 2241 2242 2255 2256 2257 2263 2268 2269 2271
    2275 2276 2278 2287 2288 2305 2306 2307 2308 2309 2311 2313 2346 2348 2355 2357 2371 2373 2375 2377
    2409 2410 2411 2505 2511 2512 2517 2520 2522 2524 2582 2583 2594 2638 2671 2685 2690 2752 2788 2792
    2883 2891 2896 2954 2956 2961 2964 2986 2992 2996 3003 3006 3007 3014 3024 3026 3027 3029 3035 3050
    3051 3059 3067 3068 3071 3072 3073 3089 3090 3093 3094 3114 3127 3129 3195 3203 3205 3208 3210 3212
    3213 3214 3215 3216 3217 3234 3237 3244 3245 3247 3248 3249 3251 3252 3254 3256 3288 3305 3309 3310
    3461";

/// These depend on SUNAT's registries, files or clock.
const REQUIRE_REMOTE_STATE: &str = "
    0127 1032 1033 1078 1079 1080 1083 1084 1086 2010 2011 2105 2119 2209 2223 2236 2282 2301 2323 2324
    2398 2529 2581 2601 2605 2663 2987 2989 2990 3097 3207 3219 3239 3269 3281";

#[test]
fn error_codes_in_workbook_are_classified_once_and_match_manual_counts() {
    let Some(directory) = find_reference_directory("sunat/data/rules") else { return };
    let sheets = ["factura", "boleta", "nota-credito", "nota-debito", "resumen-diario", "comunicacion-baja"];
    let text =
        sheets.map(|name| std::fs::read_to_string(directory.join(format!("{name}.csv"))).unwrap()).concat();
    let codes = text.split(",ERROR,").skip(1).map(|rest| &rest[..4]);
    let all_codes: BTreeSet<_> = codes.filter(|code| code.parse::<u16>().is_ok()).collect();
    let triggered: BTreeSet<_> =
        list_cases().iter().map(|(code, _)| *code).chain(CHECKED_ELSEWHERE).collect();
    let checked: Vec<_> = triggered.intersection(&all_codes).copied().collect();
    let unreachable_codes = [NEVER_WRITTEN, SUMS, AMOUNT_FORMATS, PREEMPTED, STRUCTURE].concat();
    let groups = [
        checked,
        unreachable_codes.split_whitespace().collect(),
        REQUIRE_REMOTE_STATE.split_whitespace().collect(),
    ];

    let mut classified = groups.concat();
    classified.sort_unstable();
    assert_eq!(classified, Vec::from_iter(all_codes));
    let row =
        format!("| {} | {} |", classified.len(), groups.map(|group| group.len().to_string()).join(" | "));
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/sunat.md")).unwrap();
    assert!(manual.contains(&row), "docs/sunat.md should have {row}");
}
