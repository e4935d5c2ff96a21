#include "binary_testing.h"

#include "base/buffer.h"
#include "binary/demangle.h"

#include <pthread.h>

static const char *demangle(struct scene *scene, const char *name, enum pfl_name_style style)
{
    if (!scene->symbolizer)
        scene_reopen(scene);
    return pfl_symbolizer_demangle(scene->symbolizer, name, style);
}

static void assert_stays_mangled(struct scene *scene, struct pfl_buffer *name)
{
    const char *text = pfl_buffer_text(name);
    assert_ptr_equal(demangle(scene, text, PFL_NAME_FULL), text);
    pfl_buffer_close(name, NULL);
}

static void names_come_in_two_styles(void **state)
{
    const char *cases[][3] = {
        {"main", "main", "main"},
        {"i", "i", "i"},
        {"_Z", "_Z", "_Z"},
        {"_RNvC", "_RNvC", "_RNvC"},
        {"_ZNK2ns1fIiEEvPKc", "ns::f<int>", "ns::f<int>(char const*) const"},
        {"_Z1fi@plt", "f@plt", "f(int)@plt"},
        {"_Z1fi.isra.0.cold", "f", "f(int) [clone .isra.0] [clone .cold]"},
        {"_Z1fIPFivEEvT_", "f<int (*)()>", "f<int (*)()>(int (*)())"},
        {"_Z1fIJicEEvDpT_", "f<int, char>", "f<int, char>(int, char)"},
        {"_Z1fIJiEEN1aIXsr1bIiEE5valueEE4typeEDpT_", "f<int>", "f<int>(int)"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f", "(anonymous namespace)::f()"},
        {"_ZZ4mainENKUliE0_clEi", "main::{lambda(int)#2}::operator()",
         "main::{lambda(int)#2}::operator()(int) const"},
        {"_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE", "core::ptr::drop<T>",
         "core::ptr::drop<T>"},
        {"_ZN3app3run17h0123456789abcdefE.llvm.42", "app::run", "app::run"},
        {"_RNvC3app9CFGuard_1", "app::CFGuard_1", "app::CFGuard_1"},
        {"_RINvCs1234_3app4hashAhj20_EB2_", "app::hash::<[u8; 32]>", "app::hash::<[u8; 32]>"},
    };
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        assert_string_equal(demangle(*state, cases[i][0], PFL_NAME_SHORT), cases[i][1]);
        assert_string_equal(demangle(*state, cases[i][0], PFL_NAME_FULL), cases[i][2]);
    }
}

static void long_names_are_demangled_up_to_the_limit(void **state)
{
    struct pfl_buffer name = {0};
    size_t length = PFL_LONGEST_MANGLED_NAME - strlen("_Z0000v");
    pfl_buffer_format(&name, "_Z%zu", length);
    pfl_buffer_repeat(&name, 'x', length);
    pfl_buffer_char(&name, 'v');
    assert_int_equal(strlen(demangle(*state, pfl_buffer_text(&name), PFL_NAME_SHORT)), length);
    pfl_buffer_char(&name, 'i');
    assert_stays_mangled(*state, &name);
}

static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* Each function type takes the one inside it twice. */
static void add_doubling_type(struct pfl_buffer *name, int depth)
{
    for (int i = 0; i < depth; i++)
        pfl_buffer_string(name, "Fv");
    pfl_buffer_string(name, "1aS_E");
    for (int i = 0; i < depth - 1; i++)
        pfl_buffer_format(name, "S%c_E", digits[i < 10 ? i : i + 26]);
}

static void names_that_explode_stay_mangled(void **state)
{
    struct pfl_buffer name = {0};
    const char *prefixes[] = {"_Z1f", "_Z1fDp"};
    for (size_t i = 0; i < PFL_COUNT(prefixes); i++) {
        pfl_buffer_string(&name, prefixes[i]);
        add_doubling_type(&name, 2);
        assert_contains(demangle(*state, pfl_buffer_text(&name), PFL_NAME_FULL),
                        "void (void (a, a), void (a, a))");
        name.size = strlen(prefixes[i]);
        add_doubling_type(&name, 36);
        assert_stays_mangled(*state, &name);
    }

    /* Each tuple has the one inside it twice. */
    pfl_buffer_string(&name, "_RIC1a");
    pfl_buffer_repeat(&name, 'T', 50);
    pfl_buffer_char(&name, 'h');
    for (int position = 54; position > 4; position--)
        pfl_buffer_format(&name, "B%c_E", digits[position - 1]);
    pfl_buffer_char(&name, 'E');
    assert_stays_mangled(*state, &name);

    pfl_buffer_string(&name, "_RNvB_1a"); /* refers to itself */
    assert_stays_mangled(*state, &name);
    pfl_buffer_string(&name, "_RNvC1a1bIC1aFGzzzzzzzzz_EuE"); /* binds 62^9 lifetimes, unprinted */
    assert_stays_mangled(*state, &name);
}

static void *demangle_deep_names(void *scene)
{
    const char *patterns[][3] = {
        {"_Z1f", "P", "i"},
        {"_Z1fDp", "P", "i"},
        {"_Z1f", "F", "i"},
        {"_Z1f", "1aI", "i"},
        {"_Z1fIX", "ng", "T_"},
        {"_Z", "Z", "1a"},
        {"_Z1fI", "J", "i"},
        {"_RIC1a", "S", "hE"},
        {"_Z1fIiEv", "FvS_IiERT_RT_S_IiERT_RT_S_IiERT_RT_E", "i"},
    };
    for (size_t i = 0; i < PFL_COUNT(patterns); i++) {
        struct pfl_buffer name = {0};
        pfl_buffer_string(&name, patterns[i][0]);
        while (name.size < PFL_LONGEST_MANGLED_NAME - 64)
            pfl_buffer_string(&name, patterns[i][1]);
        pfl_buffer_string(&name, patterns[i][2]);
        const char *text = pfl_buffer_text(&name);
        bool stays_mangled = demangle(scene, text, PFL_NAME_FULL) == text;
        pfl_buffer_close(&name, NULL);
        if (!stays_mangled)
            return NULL;
    }
    return scene;
}

static void deep_names_fit_the_stated_stack(void **state)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    scene_reopen(*state);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 << 20);
    assert_int_equal(pthread_create(&thread, &attributes, demangle_deep_names, *state), 0);
    pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    assert_non_null(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(names_come_in_two_styles),
        SCENE_TEST(long_names_are_demangled_up_to_the_limit),
        SCENE_TEST(names_that_explode_stay_mangled),
        SCENE_TEST(deep_names_fit_the_stated_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
