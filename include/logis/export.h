#pragma once

#define LOGIS_API __attribute__((visibility("default")))
