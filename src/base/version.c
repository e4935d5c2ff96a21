#include <perflens/base.h>

const char *pfl_version(void)
{
    return PFL_VERSION;
}
