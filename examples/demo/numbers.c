/* The program that `make demo` profiles. Most of its time goes to trial division.
 * It uses nothing from libc, so that it also links into a binary of a few kilobytes. */

#include <stdbool.h>
#include <stdint.h>

static bool has_divisor(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return true;
    return false;
}

static bool is_prime(uint32_t number)
{
    return number >= 2 && !has_divisor(number);
}

static uint32_t count_primes(uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t number = 0; number < limit; number++)
        count += is_prime(number);
    return count;
}

static uint32_t count_twin_primes(uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t number = 0; number < limit; number++)
        count += is_prime(number) && is_prime(number + 2);
    return count;
}

static uint32_t collatz_steps(uint64_t number)
{
    uint32_t steps = 0;
    for (; number != 1; steps++)
        number = number % 2 ? 3 * number + 1 : number / 2;
    return steps;
}

static uint32_t longest_collatz(uint32_t limit)
{
    uint32_t longest = 0;
    for (uint32_t start = 1; start < limit; start++) {
        uint32_t steps = collatz_steps(start);
        if (steps > longest)
            longest = steps;
    }
    return longest;
}

int main(void)
{
    bool correct = count_primes(2000000) == 148933 && count_twin_primes(1000000) == 8169 &&
                   longest_collatz(300000) == 442;
    return correct ? 0 : 1;
}
