// Bayesian logistic regression by importance sampling. Failures are thrown as logis::Error; nothing is printed.
#pragma once

#include "logis/arrow.hpp"
#include "logis/compare.hpp"
#include "logis/data.hpp"
#include "logis/devices.hpp"
#include "logis/effects.hpp"
#include "logis/error.hpp"
#include "logis/fit.hpp"
#include "logis/model.hpp"
#include "logis/options.hpp"
#include "logis/output_file.hpp"
#include "logis/parts.hpp"
#include "logis/predictor.hpp"
#include "logis/sampling.hpp"
#include "logis/table.hpp"
#include "logis/tail.hpp"
